"""Gives freed memory back. glibc otherwise keeps, for ever, as much as the largest message once needed."""

import sys
from collections.abc import Callable
from functools import cache


def return_free_memory() -> None:
    if trim := _malloc_trim():
        trim(0)


@cache
def _malloc_trim() -> Callable[[int], int] | None:
    if sys.platform != "linux":
        return None
    import ctypes

    return getattr(ctypes.CDLL(None), "malloc_trim", None)
