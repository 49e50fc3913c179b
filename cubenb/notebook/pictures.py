"""Arrays as small PNG images."""

from __future__ import annotations

import base64
import math
import struct
import zlib

import numpy as np

MAX_BYTES = 84_000
"""The most PNG data in one view, which keeps an output well under 200 KB."""

RAMP = ("#440154", "#46327e", "#365c8d", "#277f8e", "#1fa187", "#4ac16d", "#a0da39", "#fde725")
"""Stops along viridis, whose lightness rises steadily."""

_NOT_FINITE = 255


def _palette() -> bytes:
    stops = np.array([list(bytes.fromhex(colour[1:])) for colour in RAMP])
    places = np.linspace(0, len(RAMP) - 1, _NOT_FINITE)
    ramp = np.stack([np.interp(places, range(len(RAMP)), channel) for channel in stops.T], axis=1)
    return ramp.round().astype(np.uint8).tobytes() + bytes((235, 235, 235))


_PALETTE = _palette()


def fractions(values: np.ndarray, low: float, high: float) -> np.ndarray:
    """Where each value lies from `low` (0) to `high` (1). Halving first keeps the widest ranges finite."""
    with np.errstate(all="ignore"):
        width = high / 2 - low / 2
        return (values.astype(np.float64) / 2 - low / 2) / width if width else values * 0.0 + 0.5


def heat_map(values: np.ndarray, low: float, high: float) -> str:
    levels = fractions(values, low, high) * (_NOT_FINITE - 1)
    return _within_budget(np.where(np.isfinite(levels), levels, _NOT_FINITE).astype(np.uint8))


def colour_image(values: np.ndarray, low: float, high: float) -> str:
    """An image from RGB or RGBA values. It takes them as 0 to 1 or 0 to 255 where they fit."""
    if low >= 0 and high <= 255:
        low, high = 0, 1 if high <= 1 and values.dtype != np.uint8 else 255
    levels = np.nan_to_num(fractions(values, low, high)).clip(0, 1)
    return _within_budget((levels * 255 + 0.5).astype(np.uint8))


def _within_budget(pixels: np.ndarray) -> str:
    while len(png := _png(pixels)) > MAX_BYTES:
        scale = 0.95 * math.sqrt(MAX_BYTES / len(png))
        rows, columns = (np.linspace(0, n - 1, math.ceil(n * scale)).astype(int) for n in pixels.shape[:2])
        pixels = pixels[rows][:, columns]
    return "data:image/png;base64," + base64.b64encode(png).decode()


def _png(pixels: np.ndarray) -> bytes:
    height, width = pixels.shape[:2]
    colour_type = 3 if pixels.ndim == 2 else {3: 2, 4: 6}[pixels.shape[2]]
    rows = np.pad(pixels.reshape(height, -1), ((0, 0), (1, 0)))
    chunks = [
        b"IHDR" + struct.pack(">IIBBBBB", width, height, 8, colour_type, 0, 0, 0),
        *([b"PLTE" + _PALETTE] if pixels.ndim == 2 else []),
        b"IDAT" + zlib.compress(rows.tobytes(), 3),
        b"IEND",
    ]
    framed = (struct.pack(">I", len(c) - 4) + c + struct.pack(">I", zlib.crc32(c)) for c in chunks)
    return b"\x89PNG\r\n\x1a\n" + b"".join(framed)
