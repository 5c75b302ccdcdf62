"""Numba's cache of machine code, made safe against an upgraded library, a power cut and a full disk."""

import functools
import hashlib
import pickle
import zlib
from contextlib import suppress
from importlib import metadata
from pathlib import Path
from typing import Any

import numba
from numba.core import caching

from tracker.results.columns import FLAGS, TABLES
from tracker.settings import CRITERIA

LINKED = ("numba", "llvmlite", "numpy", "scipy")
"""Compiled code holds parts of these, or calls into them."""


@functools.cache
def key() -> str:
    """Changes with anything that the machine code depends on, beyond what Numba watches."""
    sources = sorted(Path(__file__).parents[1].rglob("*.py"))
    frozen_in = CRITERIA, FLAGS, [level.dtype for level in TABLES.values()], list(map(_version, LINKED))
    digest = hashlib.sha256(b"".join(map(Path.read_bytes, sources)) + repr(frozen_in).encode()).hexdigest()[
        :12
    ]
    # Numba's own key ignores NUMBA_BOUNDSCHECK, and would hand back code without the checks.
    return f"{digest}_checked" if numba.config.BOUNDSCHECK else digest  # type: ignore[attr-defined]


def _version(package: str) -> str | None:
    try:
        return metadata.version(package)
    except metadata.PackageNotFoundError:  # as in a frozen application, which is never upgraded in parts
        return None


class KernelCache(caching.FunctionCache):
    """What cannot be loaded is compiled again, and what cannot be saved is still run."""

    def __init__(self, function: Any) -> None:
        super().__init__(function)
        self._cache_file.__class__ = _CheckedFiles

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        try:
            return super().load_overload(sig, target_context)
        except Exception:  # unpickling damaged bytes can raise anything
            with suppress(OSError):
                self.flush()
            return None

    def save_overload(self, sig: Any, data: Any) -> None:
        with suppress(Exception):  # saving reads the index first, which may be damaged and read-only
            super().save_overload(sig, data)


class _CheckedFiles(caching.IndexDataCacheFile):
    """Machine code with a hole in it would load, and then crash."""

    def _save_data(self, name: str, data: Any) -> None:
        content = self._dump(data)
        super()._save_data(name, (zlib.crc32(content), content))

    def _load_data(self, name: str) -> Any:
        checksum, content = super()._load_data(name)
        if zlib.crc32(content) != checksum:
            raise ValueError(f"{name} is damaged")
        return pickle.loads(content)
