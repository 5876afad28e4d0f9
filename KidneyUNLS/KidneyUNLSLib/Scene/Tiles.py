"""Small pictures of slices with their outlines, for a contact sheet."""

from __future__ import annotations

import io
from dataclasses import dataclass

import numpy as np
from PIL import Image

from kidney_unls.core.arrays import bounding_box
from kidney_unls.core.labels import COLOURS
from kidney_unls.report.picture import edges_of, grey_of, resized, size_of

from .Result import Result

TILE_PIXELS = 240  # along the longer side
_MARGIN_MM = 20


@dataclass(frozen=True)
class Tile:
    frame: int
    section: int  # across the slices, of the series' own
    png: bytes


def tiles(result: Result, section: int | None) -> list[Tile]:
    """Every frame on one slice; or, without `section`, every slice of a kidney on the frame in view."""
    series, outlines = result.series, result.state.outlines
    grid, display = series.grid, series.proxy.GetDisplayNode()
    anywhere = np.zeros(series.shape[1:], bool)
    for frame in outlines.frames:
        anywhere[frame.box] |= frame.values > 0
    upright = grid.upright(anywhere if anywhere.any() else ~anywhere)
    box = bounding_box(upright, np.ceil(_MARGIN_MM / grid.upright_spacing).astype(int) * (0, 1, 1))
    size = size_of(upright[box].shape[1:], grid, TILE_PIXELS)
    # The series' own number of each upright slice.
    numbers = grid.upright(np.indices(series.shape[1:], np.int16)[grid.slice_axis])[
        :, 0, 0
    ].tolist()
    if section is None:
        wanted = [(series.frame, place) for place in range(box[0].start, box[0].stop)]
    else:
        wanted = [(frame, numbers.index(section)) for frame in range(series.shape[0])]

    def tile(frame: int, place: int) -> Tile:
        pixels, labels = (
            grid.upright(values)[place][box[1:]]
            for values in (series.pixels(frame), outlines.frames[frame].whole(series.shape))
        )
        grey = grey_of(pixels, display.GetWindowLevelMin(), display.GetWindowLevelMax())
        picture = np.repeat(resized(grey, size)[..., None], 3, axis=2)
        for label, edge in edges_of(labels, size):
            picture[edge] = COLOURS[label]
        Image.fromarray(picture).save(stream := io.BytesIO(), "PNG", compress_level=0)
        return Tile(frame, numbers[place], stream.getvalue())

    return [tile(*pair) for pair in wanted]
