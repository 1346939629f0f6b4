"""Zarr runs the codecs that a file names, and one unpickles. Only plain ones get that far."""

import json
from collections.abc import Iterator
from typing import Any

from rcsub._base.errors import StoreError, must

_DOCUMENTS = ("zarr.json", ".zarray", ".zmetadata")
_PIPELINES = ("codecs", "index_codecs", "filters", "compressor")
_HARMLESS = {
    *("bytes", "transpose", "sharding_indexed", "vlen-utf8", "vlen-bytes"),
    *("zstd", "blosc", "gzip", "zlib", "bz2", "lzma", "lz4"),
    *("crc32c", "crc32", "adler32", "fletcher32", "shuffle", "delta", "bitround", "quantize"),
    "fixedscaleoffset",
}


def is_document(name: str) -> bool:
    return name.rpartition("/")[2].lower() in _DOCUMENTS


def require_harmless(document: bytes, thing: str) -> None:
    try:
        names = set(_codecs(json.loads(document)))
    except (ValueError, RecursionError):
        raise StoreError(f"{thing} is damaged: it is not JSON. Restore it from a copy.") from None
    if others := sorted(names - _HARMLESS):
        found = f"{others[0]}, which could run code"
        raise must(
            f"Each codec in {thing}", "only compress or check", found, "Ask for a copy with zstd"
        )


def _codecs(value: Any, listed: bool = False) -> Iterator[str]:
    """The names of all codecs anywhere in a document, a user's attributes aside."""
    if isinstance(value, list):
        for item in value:
            yield from _codecs(item, listed)
    elif isinstance(value, dict):
        for key, item in value.items():
            if listed and key in ("name", "id"):
                yield str(item).removeprefix("numcodecs.")
            elif key != "attributes" or "node_type" not in value:
                yield from _codecs(item, key in _PIPELINES)
    elif listed and value is not None:
        yield str(value).removeprefix("numcodecs.")
