"""Reading gzip and zlib streams in large blocks.

The ``gzip`` module works in blocks of a few kilobytes and takes the interpreter's lock back after each, so it crawls
while another thread imports torch.
"""

from __future__ import annotations

import zlib
from typing import IO

BLOCK_BYTES = 2**22
_GZIP_OR_ZLIB = zlib.MAX_WBITS | 32
GZIP_START = b"\x1f\x8b\x08"


class Inflating:
    """Reads like a file. A stream that is cut off or fails its checksum raises once its end is reached."""

    def __init__(self, file: IO[bytes]) -> None:
        self._file = file
        self._stream = zlib.decompressobj(_GZIP_OR_ZLIB)

    def read(self, length: int) -> bytes:
        parts = []
        while length > 0:
            if self._stream.eof:
                # Parallel compressors write several streams in a row.
                packed = self._stream.unused_data + self._file.read(len(GZIP_START))
                if not packed.startswith(GZIP_START):
                    break
                self._stream = zlib.decompressobj(_GZIP_OR_ZLIB)
            else:
                packed = self._stream.unconsumed_tail or self._file.read(min(BLOCK_BYTES // 4, max(length, 2**12)))
            parts.append(self._stream.decompress(packed, length))
            if not (packed or parts[-1] or self._stream.eof):
                raise EOFError
            length -= len(parts[-1])
        return b"".join(parts)
