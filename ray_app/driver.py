"""The process at the other end of a `Session`: it makes the calls that it is sent, and ends with its caller."""

import ctypes
import errno
import os
import pickle
import sys
import threading
import traceback
from contextlib import suppress
from multiprocessing.connection import Connection
from pathlib import Path
from pkgutil import resolve_name
from queue import SimpleQueue
from typing import Any

from ratecast.errors import RatecastError
from ratecast.progress import divert_notes
from ray_app.session import clean_up

PR_SET_CHILD_SUBREAPER = 36


def serve(pipe: Connection, scratch: Path) -> None:
    calls: SimpleQueue[bytes] = SimpleQueue()
    sending = threading.Lock()

    def send(kind: str, content: Any) -> None:
        with sending, suppress(ConnectionError):
            pipe.send((kind, content))

    def listen() -> None:
        try:
            while True:
                calls.put(pipe.recv_bytes())
        finally:  # the caller is done or dead; a rerun must not meet workers that still write checkpoints
            clean_up(os.getpid(), scratch)
            with suppress(ChildProcessError):
                while os.wait():
                    pass
            os._exit(0)

    threading.Thread(target=listen).start()
    divert_notes(lambda level, text: send("note", (level, text)))
    while True:
        try:
            function, arguments = pickle.loads(calls.get())
            send("result", resolve_name(function)(*arguments))
        except Exception as error:
            is_clear = isinstance(error, RatecastError) or getattr(error, "errno", None) in (errno.ENOSPC, errno.EDQUOT)
            send("error", error if is_clear else RatecastError(f"Ray failed.\n{traceback.format_exc()}"))


if __name__ == "__main__":
    if sys.platform == "linux":  # adopt Ray's orphans: a container may have no init to collect them
        ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, 1)
    os.set_inheritable(int(sys.argv[1]), False)
    serve(Connection(int(sys.argv[1])), Path(sys.argv[2]))
