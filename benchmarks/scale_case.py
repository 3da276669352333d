"""One case of `scale.py`: run the arguments as a command, and leave its Python function's time in the file `seconds`.

With FRAME among them, they go straight to the function, with ratings.csv as a DataFrame in that place.
"""

import sys
import time
from importlib import import_module
from pathlib import Path
from typing import Any

import ratecast
from ratecast.cli.main import main

COMMAND, *ARGUMENTS = sys.argv[1:]


def timed(*arguments: Any, **options: Any) -> Any:
    function = ratecast.__getattr__(COMMAND)
    if COMMAND in ("train", "tune", "compare", "split", "run"):
        import_module("ratecast.pipeline.worker")  # a program imports torch once, however often it trains
    began = time.perf_counter()
    result = function(*arguments, **options)
    Path("seconds").write_text(str(time.perf_counter() - began))
    return result


if "FRAME" in ARGUMENTS:
    import pandas as pd

    timed(*(pd.read_csv("ratings.csv", engine="pyarrow") if own == "FRAME" else own for own in ARGUMENTS))
else:
    setattr(ratecast, COMMAND, timed)
    main()
