"""A response's body, inflated as it arrives and never held beyond a limit. No I/O."""

import zlib

from pcmcp_net.messages import WebError

ACCEPTED_ENCODINGS = "gzip, deflate"

_GZIP_MAGIC = b"\x1f\x8b"


class Body:
    def __init__(self, origin: str, headers: dict[str, str], max_bytes: int) -> None:
        self._origin = origin
        self._max_bytes = max_bytes
        self._encoding = headers.get("content-encoding", "").strip().lower()
        self._received = 0
        self._content = bytearray()
        self._pending = b""
        self._inflater: zlib._Decompress | None = None
        if "," in self._encoding or self._encoding in ("br", "zstd", "compress"):
            raise WebError(f"{origin} compressed its answer in a way that was not asked for; only gzip or deflate is.")
        if int(headers.get("content-length", 0)) > max_bytes:
            raise self._too_large("is")

    def feed(self, chunk: bytes) -> None:
        self._received += len(chunk)
        if self._received > self._max_bytes:
            raise self._too_large("is")
        if self._encoding not in ("gzip", "x-gzip", "deflate"):  # Browsers too ignore a label they do not know.
            self._content += chunk
            return
        try:
            self._inflate(self._pending + chunk)
        except zlib.error:
            raise WebError(f"{self._origin} sent a compressed answer that is corrupt.") from None

    def finish(self) -> bytes:
        if (self._pending or self._inflater) and not self._is_whole():
            raise WebError(f"{self._origin} sent a compressed answer that is cut short.")
        return bytes(self._content)

    def _is_whole(self) -> bool:
        return self._inflater is not None and self._inflater.eof

    def _inflate(self, data: bytes) -> None:
        self._pending = b""
        while data:
            if self._inflater is None or self._inflater.eof:
                if len(data) < 2:  # too little to tell the format by
                    self._pending = data
                    return
                if self._is_whole() and not data.startswith(_GZIP_MAGIC):  # padding, not a further gzip member
                    return
                self._inflater = zlib.decompressobj(_window_bits(data))
            self._content += self._inflater.decompress(data, self._max_bytes - len(self._content) + 1)
            if len(self._content) > self._max_bytes:
                raise self._too_large("decompresses to")
            data = self._inflater.unused_data

    def _too_large(self, verb: str) -> WebError:
        limit = f"{self._max_bytes / 2**20:.3g} MB" if self._max_bytes >= 2**20 else f"{self._max_bytes} bytes"
        return WebError(f"The answer from {self._origin} is too large: it {verb} more than the limit of {limit}.")


def _window_bits(start: bytes) -> int:
    """Servers say `deflate` both for zlib's format and for a bare stream."""
    if start.startswith(_GZIP_MAGIC):
        return 16 + zlib.MAX_WBITS
    is_zlib = start[0] & 0x0F == zlib.DEFLATED and int.from_bytes(start[:2]) % 31 == 0
    return zlib.MAX_WBITS if is_zlib else -zlib.MAX_WBITS
