"""The library that only documents need, and that pip does not install with ratecast."""

from importlib.util import find_spec

from ratecast.errors import InputError


def check_gensim() -> None:
    if find_spec("gensim") is None:
        raise InputError(
            "Facts, free text and rare categories become features through gensim, which is not installed. "
            "Run: python -m ratecast.build_gensim"
        )
