"""A picture of the outlines on frames from across the series."""

from __future__ import annotations

import io

import numpy as np
from PIL import Image, ImageDraw, ImageFont
from scipy import ndimage

from ..core.arrays import Array
from ..core.grid import WorkingGrid
from ..core.labels import COLOURS, KEYS, RESEARCH_ONLY
from ..core.segmentation import Segmentation
from ..core.series import Series

TILE = 256
_COLUMNS = 4
_MOST_TILES = 8
_FOOTER = 22


def outlines_picture(series: Series, result: Segmentation, key_frame: int = 0) -> bytes:
    """A PNG of up to eight frames, among them `key_frame`; of several slices, for a single volume."""
    grid = result.evidence.grid
    frames, labels = grid.upright(series.pixels), grid.upright(result.labels)
    tiles = _choose_tiles(labels, key_frame)
    extent = (grid.upright_shape * grid.upright_spacing)[:0:-1]
    width, height = (int(side) for side in np.maximum(np.rint(TILE * extent / extent.max()), 1))
    black, white = np.percentile([frames[tile][::4, ::4] for tile in tiles], (0.5, 99.5))
    columns, rows = min(len(tiles), _COLUMNS), -(-len(tiles) // _COLUMNS)
    page = Image.new("RGB", (max(columns * width, 2 * TILE), rows * height + _FOOTER))
    draw, font = ImageDraw.Draw(page), ImageFont.load_default(13)
    sides = sides_of(grid)
    doubtful = set(result.evidence.doubtful_frames)

    for number, (frame, section) in enumerate(tiles):
        left, top = number % columns * width, number // columns * height
        grey = grey_of(frames[frame, section], black, white)
        page.paste(outlined(grey, labels[frame, section], (width, height)), (left, top))
        caption = f"frame {frame}" if series.frames > 1 else f"slice {section + 1}"
        caption += "" if series.times_s is None else f", {series.times_s[frame]:.0f} s"
        marks = [((4, 3), "la", caption + ", doubtful" * (frame in doubtful))]
        marks += [((4, height // 2), "lm", sides[0]), ((width - 4, height // 2), "rm", sides[1])]
        for (x, y), anchor, text in marks:
            draw.text(
                (left + x, top + y),
                text,
                "white",
                font,
                anchor,
                stroke_width=1,
                stroke_fill="black",
            )

    x = 4
    words = [
        (KEYS[label], COLOURS[label])
        for label in sorted({k.label for k in result.evidence.kidneys})
    ]
    note = "Simulated series. " * series.simulated + RESEARCH_ONLY
    for text, colour in [
        *(words or [("No kidney found.", (255, 255, 255))]),
        (note, (200, 200, 200)),
    ]:
        draw.text((x, page.height - _FOOTER + 3), text, colour, font)
        x += round(draw.textlength(text, font)) + 12
    page.save(stream := io.BytesIO(), "PNG", compress_level=1)
    return stream.getvalue()


def _choose_tiles(labels: Array, key_frame: int) -> list[tuple[int, int]]:
    """(frame, slice) pairs."""
    areas = np.count_nonzero(labels[key_frame], axis=(1, 2))
    if len(labels) == 1:
        shown = np.flatnonzero(areas) if areas.any() else np.arange(len(areas))
        picks = np.linspace(0, len(shown) - 1, _MOST_TILES + 2)[1:-1]
        return [(0, int(section)) for section in np.unique(shown[np.rint(picks).astype(int)])]
    section = int(areas.argmax()) if areas.any() else len(areas) // 2
    frames = np.unique(np.rint(np.linspace(0, len(labels) - 1, _MOST_TILES)).astype(int))
    frames[np.abs(frames - key_frame).argmin()] = key_frame
    return [(int(frame), section) for frame in frames]


def grey_of(image: Array, black: float, white: float) -> Array:
    return np.clip((image - np.float32(black)) * (255 / ((white - black) or 1)), 0, 255)


def outlined(image: Array, labels: Array, size: tuple[int, int]) -> Image.Image:
    """A grey or RGB image, from 0 to 255, at a size in pixels and with the kidneys' outlines."""

    def resized(values: Array) -> Array:
        return np.asarray(
            Image.fromarray(values.astype(np.uint8)).resize(size, Image.Resampling.BILINEAR)
        )

    picture = np.array(np.broadcast_to(np.atleast_3d(resized(image)), (*size[::-1], 3)))
    for label, colour in COLOURS.items():
        if (own := labels == label).any():
            inside = resized(own * np.uint8(255)) > 127
            picture[ndimage.binary_dilation(inside) & ~ndimage.binary_erosion(inside)] = colour
    return Image.fromarray(picture)


def sides_of(grid: WorkingGrid) -> list[str]:
    """The letters for the left and right edges of an upright image."""
    return [_direction_letter(way * grid.directions[2]) for way in (-1, 1)]


def _direction_letter(direction: Array) -> str:
    axis = int(np.abs(direction).argmax())
    return ("LR", "PA", "IS")[axis][int(direction[axis] > 0)]
