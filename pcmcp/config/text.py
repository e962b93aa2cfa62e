"""Reads text from a file or a pipe, whichever editor or shell saved it."""

import codecs
import stat
from pathlib import Path

from pcmcp.errors import PcmcpError

# UTF-32 comes first, because its little-endian mark begins with UTF-16's.
_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32-le"),
    (codecs.BOM_UTF32_BE, "utf-32-be"),
    (codecs.BOM_UTF16_LE, "utf-16-le"),
    (codecs.BOM_UTF16_BE, "utf-16-be"),
)


def read_text(path: Path, *, max_mebibytes: int) -> str:
    """The file's text, with `\\n` line ends and no byte order mark."""
    return _tidy(read_exactly(path, max_mebibytes=max_mebibytes)[0])


def read_exactly(path: Path, *, max_mebibytes: int) -> tuple[str, str]:
    """The file's text, and the encoding that turns it back into the same bytes."""
    data = _read_bytes(path, max_mebibytes)
    encoding = _encoding(data)
    try:
        return data.decode(encoding), encoding
    except UnicodeDecodeError as error:
        lines = _tidy(data[: error.start].decode(encoding)).split("\n")
        # The cause is dropped because it holds the file's bytes.
        raise PcmcpError(
            f"{path}:{len(lines)}:{len(lines[-1]) + 1}: this is not {encoding.upper()} text. Save the file as UTF-8."
        ) from None


def decoded(data: bytes, errors: str = "strict") -> str:
    """UTF-8, unless a byte order mark says UTF-16, as PowerShell's and Notepad's may. Line ends stay as they are."""
    is_wide = data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    return data.decode("utf-16" if is_wide else "utf-8-sig", errors)


def _read_bytes(path: Path, max_mebibytes: int) -> bytes:
    max_bytes = max_mebibytes * 1024 * 1024
    try:
        # Opening a pipe would block until something wrote to it.
        if not stat.S_ISREG(path.stat().st_mode):
            raise PcmcpError(f"{path} is not a regular file. Give the path of the file itself.")
        with path.open("rb") as file:
            data = file.read(max_bytes + 1)
    except FileNotFoundError as error:
        raise PcmcpError(f"{path} does not exist. Create it, or correct the path.") from error
    except OSError as error:
        raise PcmcpError(f"{path} cannot be read: {error.strerror}. Check the path and its permissions.") from error
    if len(data) > max_bytes:
        raise PcmcpError(f"{path} is larger than {max_mebibytes} MiB. Move what PCMCP needs to a file of its own.")
    return data


def _encoding(data: bytes) -> str:
    for mark, encoding in _MARKS:
        if data.startswith(mark):
            return encoding
    # These files open with ASCII, which in UTF-16 has a zero for its high byte.
    if data[:1] == b"\0":
        return "utf-16-be"
    return "utf-16-le" if data[1:2] == b"\0" else "utf-8"


def _tidy(text: str) -> str:
    return text.lstrip("\ufeff").replace("\r\n", "\n").replace("\r", "\n")
