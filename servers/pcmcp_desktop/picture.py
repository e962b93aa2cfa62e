"""A screenshot as a PNG that shows only what it may. No I/O."""

import struct
import zlib
from collections.abc import Iterable

import numpy as np

from pcmcp_desktop.model import Image, Rect

GREY = 128


def png(image: Image, layers: Iterable[tuple[Rect, bool]], area: Rect) -> bytes:
    """`layers` run from back to front, each with whether it may be seen. Where there is none, nothing may."""
    seen = np.zeros((image.height, image.width), bool)
    for layer, is_permitted in layers:
        seen[_slices(layer)] = is_permitted
    pixels = np.frombuffer(image.pixels, np.uint8).reshape(image.height, image.width, 4)
    colours = pixels[_slices(area)][:, :, [image.order.index(channel) for channel in "RGB"]]
    colours[~seen[_slices(area)]] = GREY
    unfiltered_rows = np.pad(colours.reshape(area.height, -1), ((0, 0), (1, 0)))
    header = struct.pack(">IIBBBBB", area.width, area.height, 8, 2, 0, 0, 0)
    chunks = (b"IHDR" + header, b"IDAT" + zlib.compress(unfiltered_rows.tobytes(), 3), b"IEND")
    return b"\x89PNG\r\n\x1a\n" + b"".join(
        struct.pack(">I", len(chunk) - 4) + chunk + struct.pack(">I", zlib.crc32(chunk)) for chunk in chunks
    )


def _slices(area: Rect) -> tuple[slice, slice]:
    return slice(max(area.y, 0), max(area.y + area.height, 0)), slice(max(area.x, 0), max(area.x + area.width, 0))
