"""Keeping freed memory for the next tensor. glibc hands back any block over 32 MiB, and the kernel clears it anew."""

import ctypes
import platform
from collections.abc import Iterator
from contextlib import contextmanager

TRIM_THRESHOLD, MMAP_THRESHOLD, MMAP_MAX = -1, -3, -4  # mallopt's names for its settings
KEEPING = {MMAP_MAX: 0, TRIM_THRESHOLD: -1}
USUAL = {MMAP_MAX: 65_536, MMAP_THRESHOLD: 32 << 20, TRIM_THRESHOLD: 64 << 20}  # where glibc's own tuning ends up
IS_GLIBC = platform.libc_ver()[0] == "glibc"


@contextmanager
def reusing_memory() -> Iterator[None]:
    """For work that makes and drops large tensors again and again."""
    _set(KEEPING)
    try:
        yield
    finally:
        _set(USUAL)


def _set(settings: dict[int, int]) -> None:
    if IS_GLIBC:
        for setting in settings.items():
            ctypes.CDLL(None).mallopt(*setting)
