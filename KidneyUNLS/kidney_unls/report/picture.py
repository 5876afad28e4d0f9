"""A picture of the outlines on frames from across the series."""

from __future__ import annotations

import io
from collections.abc import Iterator
from itertools import cycle

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from ..core.arrays import Array, Mask
from ..core.grid import WorkingGrid
from ..core.labels import COLOURS, KEYS, RESEARCH_ONLY
from ..core.segmentation import Segmentation
from ..core.series import Series
from ..io.layout import PICTURE

_TILE, _FOOTER, _TEXT = 256, 22, 13  # in pixels
_COLUMNS, _MOST_TILES = 4, 8
_WINDOW_PERCENTILES = (0.5, 99.5)
_WELL_SHOWN = 0.5  # of a kidney's largest section
# One byte a pixel encodes three times as fast as three: the greys, then each label's colour.
_WHITE = 255 - len(COLOURS)
_PALETTE = [
    *np.linspace(0, 255, _WHITE + 1).round().astype(int).repeat(3).tolist(),
    *(channel for colour in COLOURS.values() for channel in colour),
]


def outlines_picture(series: Series, result: Segmentation, key_frame: int = 0) -> bytes:
    """A PNG of up to eight frames, among them `key_frame`; of several slices, for a single volume."""
    grid = result.evidence.grid
    frames, labels = grid.upright(series.pixels), grid.upright(result.labels)
    tiles = _choose_tiles(labels, key_frame)
    width, height = size = size_of(frames.shape[2:], grid, _TILE if len(tiles) > 1 else 2 * _TILE)
    window = window_of(np.array([frames[tile][::4, ::4] for tile in tiles]))
    columns, rows = min(len(tiles), _COLUMNS), -(-len(tiles) // _COLUMNS)
    page = Image.new("L", (max(columns * width, 2 * _TILE), rows * height + _FOOTER))
    draw, font = ImageDraw.Draw(page), ImageFont.load_default(_TEXT)
    sides, doubtful = sides_of(grid), set(result.evidence.doubtful_frames)
    corners = [(n % columns * width, n // columns * height) for n in range(len(tiles))]

    for (left, top), (frame, section) in zip(corners, tiles, strict=True):
        grey = grey_of(frames[frame, section], *window) * (_WHITE / 255)
        page.paste(Image.fromarray(resized(grey, size)), (left, top))
        caption = f"frame {frame}" if series.frames > 1 else f"slice {section + 1}"
        caption += "" if series.times_s is None else f", {series.times_s[frame]:.0f} s"
        marks = [((4, 3), "la", caption + ", flagged" * (frame in doubtful))]
        marks += [((4, height // 2), "lm", sides[0]), ((width - 4, height // 2), "rm", sides[1])]
        for (x, y), anchor, text in marks:
            draw.text(
                (left + x, top + y), text, _WHITE, font, anchor, stroke_width=1, stroke_fill=0
            )
    for corner, tile in zip(corners, tiles, strict=True):  # last, so that no text blends with them
        for label, edge in edges_of(labels[tile], size):
            page.paste(_WHITE + label, corner, Image.fromarray(edge))

    x, y = 4, page.height - _FOOTER + 3
    found = sorted({kidney.label for kidney in result.evidence.kidneys})
    for label in found:
        draw.rectangle((x, y + 4, x + 8, y + 12), _WHITE + label)
        draw.text((x + _TEXT, y), KEYS[label], _WHITE, font)
        x += round(draw.textlength(KEYS[label], font)) + 2 * _TEXT
    note = "No kidney found. " * (not found) + "Simulated series. " * series.simulated
    draw.text((x, y), note + RESEARCH_ONLY, _WHITE, font)
    page.putpalette(_PALETTE)
    stream = io.BytesIO()
    stream.name = PICTURE  # told the format by a name, Pillow loads only that format's code
    page.save(stream, compress_level=1)
    return stream.getvalue()


def size_of(shape: tuple[int, ...], grid: WorkingGrid, longest: int) -> tuple[int, int]:
    """The width and height at which upright rows and columns have square pixels."""
    extent = grid.upright_spacing[1:] * shape
    height, width = np.maximum(np.rint(longest * extent / extent.max()), 1)
    return int(width), int(height)


def window_of(images: Array) -> Array:
    """The values to show as black and as white."""
    return np.percentile(images, _WINDOW_PERCENTILES)


def grey_of(image: Array, black: float, white: float) -> Array:
    return np.clip((image - np.float32(black)) * (255 / ((white - black) or 1)), 0, 255)


def resized(image: Array, size: tuple[int, int]) -> Array:
    """A grey or RGB image, from 0 to 255."""
    return np.array(Image.fromarray(image.astype(np.uint8)).resize(size, Image.Resampling.BILINEAR))


def edges_of(labels: Array, size: tuple[int, int], reach: int = 1) -> Iterator[tuple[int, Mask]]:
    """Each kidney's outline at another size, `reach` pixels to either side of its border."""
    for label in COLOURS:
        if (own := labels == label).any():
            inside = resized(own * np.uint8(255), size) > 127
            edge = np.zeros_like(inside)
            for mask, line in ((inside, edge), (inside.T, edge.T)):
                crossed = mask[reach:] != mask[:-reach]
                line[reach:] |= crossed
                line[:-reach] |= crossed
            yield label, edge


def sides_of(grid: WorkingGrid) -> str:
    """The letters for the left and right edges of an upright image."""
    axis = int(np.abs(grid.directions[2]).argmax())
    return ("LR", "PA", "IS")[axis][:: 1 if grid.directions[2, axis] > 0 else -1]


def _choose_tiles(labels: Array, key_frame: int) -> list[tuple[int, int]]:
    """(frame, slice) pairs."""
    areas = np.count_nonzero(labels[key_frame], axis=(1, 2))
    if len(labels) == 1:
        shown = np.flatnonzero(areas) if areas.any() else np.arange(len(areas))
        picks = np.linspace(0, len(shown) - 1, _MOST_TILES + 2)[1:-1]
        return [(0, int(section)) for section in np.unique(shown[np.rint(picks).astype(int)])]
    frames = np.unique(np.rint(np.linspace(0, len(labels) - 1, _MOST_TILES)).astype(int))
    frames[np.abs(frames - key_frame).argmin()] = key_frame
    return list(zip(frames.tolist(), cycle(best_sections(labels[key_frame]))))


def best_sections(labels: Array) -> list[int]:
    """As few slices as show each kidney well. The first shows the graft, if there is one."""
    areas = [np.count_nonzero(labels == label, axis=(1, 2)) for label in reversed(COLOURS)]
    unseen, sections = [area / area.max() for area in areas if area.any()], []
    while unseen:
        candidates = unseen[0] >= _WELL_SHOWN
        sections.append(int((np.sum(unseen, axis=0) * candidates).argmax()))
        unseen = [shares for shares in unseen if shares[sections[-1]] < _WELL_SHOWN]
    return sections or [len(labels) // 2]
