"""A zip archive on a web server, as a file of which only the parts that are read are fetched."""

import io
import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO, Any, cast

from rcsub._base.errors import must

_BLOCK = 16_384


def open_remote(address: str) -> IO[bytes] | None:
    """None if the server has no such file. One that serves no ranges sends all of it at once."""
    import fsspec

    if not address.startswith(("http://", "https://")):
        raise must("An address", "begin with http:// or https://", address, "Download the archive")
    server = fsspec.filesystem("http", client_kwargs={"trust_env": True})
    with _explained(address):
        try:
            first = server.cat_file(address, start=0, end=1)
        except FileNotFoundError:
            return None
        if len(first) != 1:
            return io.BytesIO(first)
        file = server.open(address, block_size=_BLOCK, cache_type="readahead")
        return cast(IO[bytes], _Explaining(address, file))


class _Explaining(io.RawIOBase):
    """A connection that breaks must not pass for a damaged archive."""

    def __init__(self, address: str, file: Any) -> None:
        self.name, self._file = address, file

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = 0) -> int:
        if whence == os.SEEK_END and -offset > self._file.size:
            raise OSError("before the start")  # as a file does, which zipfile relies on
        return int(self._file.seek(offset, whence))

    def read(self, size: int = -1) -> bytes:
        with _explained(self.name):
            return bytes(self._file.read(size))


@contextmanager
def _explained(address: str) -> Iterator[None]:
    import aiohttp

    try:
        yield
    except (aiohttp.ClientError, OSError, ValueError) as error:
        found = f"not ({error})"
        raise must(address, "be reachable", found, "Check the address and the connection") from None
