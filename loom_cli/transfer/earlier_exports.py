"""Recognises earlier exports among a notebook's files, so that a backup does not contain older backups."""

from __future__ import annotations

import io
from importlib import import_module

MAGIC = "loom-export"
_START = f'{{"type": "{MAGIC}"'.encode()
# The signature that starts a compressed file, and the module that decompresses it.
_DECOMPRESSORS = {b"\x1f\x8b": "gzip", b"BZh": "bz2", b"\xfd7zXZ": "lzma"}


def is_export(data: bytes) -> bool:
    """Whether a file is an export, compressed or not. The content decides, since it may have any name."""
    for signature, module in _DECOMPRESSORS.items():
        if data.startswith(signature):
            try:
                with import_module(module).open(io.BytesIO(data)) as packed:
                    return bool(packed.read(len(_START)) == _START)
            except Exception:  # Each module has its own errors, and Python may be built without bz2 or lzma.
                return False
    return data.startswith(_START)
