"""The compiler settings of every kernel."""

import hashlib
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from importlib import resources
from typing import Any, cast

import numba
from numba.core.caching import FunctionCache, IndexDataCacheFile


@cache
def _source_digest() -> str:
    files = sorted(resources.files(__package__).iterdir(), key=lambda file: file.name)
    sources = [file.read_bytes() for file in files if file.name.endswith(".py")]
    return hashlib.sha256(b"\0".join(sources)).hexdigest()


class _KernelCache(FunctionCache):
    """numba watches only a function's own file, though its machine code includes its callees'."""

    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__(function)
        stamp = (self._impl.locator.get_source_stamp(), _source_digest())
        self._cache_file = IndexDataCacheFile(self.cache_path, self._impl.filename_base, stamp)


def kernel[F: Callable[..., Any]](function: F) -> F:
    """Compile on first use, release the GIL, and cache on disk where a folder is writable."""
    compiled = numba.njit(nogil=True, error_model="numpy", no_cfunc_wrapper=True)(function)
    with suppress(RuntimeError):  # no folder is writable
        compiled._cache = _KernelCache(function)
    return cast(F, compiled)


def inlined[F: Callable[..., Any]](function: F) -> F:
    """A helper that is pasted into its callers, where a call would cost more than its work."""
    return cast(F, numba.njit(inline="always")(function))
