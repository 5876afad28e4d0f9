"""Runs the prompted network, which sees one image, through the slices of a volume."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ..core.arrays import Array, bounding_box, corners, sampling
from ..core.contours import Section, fill_polygon
from ..core.grid import WorkingGrid
from ..core.masks import strongest_part
from ..core.parallel import in_threads
from ..core.series import Series
from ..network.model import Model
from ..network.prompted import (
    CONTOUR_MARGIN,
    GUIDE_MARGIN,
    KIDNEY,
    PROMPTED,
    Prompt,
    Window,
    outline,
)

_FEET, _BACK = np.array([0, 0, -1]), np.array([0, -1, 0])  # in RAS
_STRIDE = 0.035  # of the kidney's width on the first slice; nearer slices tell nothing new
_ZOOMS = (0.92, 1.08)  # the network errs differently at each size


@dataclass(frozen=True, eq=False)
class Hints:
    """The user's prompts, as indices of a volume with the upright axes."""

    contours: Sequence[Section] = ()
    include: Sequence[Array] = ()
    exclude: Sequence[Array] = ()


class Slices:
    """A volume cut across one axis, with the head or else the front at the top of each slice.

    Maps of a single slice are in that orientation; those of the volume have the upright axes.
    """

    def __init__(
        self,
        model: Model,
        phases: Array,
        spacing: Array,
        grid: WorkingGrid,
        axis: int,
        hints: Hints,
    ) -> None:
        """`phases` (n, ...) show the same anatomy at different times; `spacing` is in millimetres."""
        rest = [other for other in range(3) if other != axis]
        is_axial = np.abs(grid.directions[axis]).argmax() == 2
        downwards = grid.directions[rest] @ (_BACK if is_axial else _FEET)
        row = int(np.abs(downwards).argmax())
        self._order, self._down = [axis, rest[row], rest[1 - row]], int(np.sign(downwards[row]))
        self._model, self._hints, self._shape = model, hints, phases.shape[1:]
        self._phases = [self.view(phase) for phase in phases]
        self._thickness, self._spacing = spacing[axis], spacing[self._order[1:]]

    def view(self, volume: Array) -> Array:
        """As (slice, row, column). Writing to it writes through."""
        return volume.transpose(self._order)[:, :: self._down]

    def volume(self, number: int, section: Array) -> Array:
        """A volume that is empty but for one slice."""
        volume = np.zeros(self._shape, np.float32)
        self.view(volume)[number] = section
        return volume

    def around_contour(self, number: int) -> tuple[Array, float]:
        """The probability of what the slice's contour encloses, and that this is a kidney."""
        prompt = self._prompt(number, None)
        assert prompt.contour is not None
        windows = [Window.around(prompt.contour, self._spacing, CONTOUR_MARGIN * z) for z in _ZOOMS]
        found = self._run(number, prompt, windows, mirror=True)
        return self._whole(found[PROMPTED], prompt), _kidney_probability(found)

    def around_click(self, number: int, side_mm: float) -> tuple[Array, float]:
        """The same for what the slice's include click lies in, seen in a window of that size."""
        prompt = self._prompt(number, None)
        window = Window.at(np.array(prompt.include[0]), side_mm, self._spacing)
        found = self._run(number, prompt, [window])
        return self._whole(found[PROMPTED], prompt), _kidney_probability(found)

    def redrawn(self, number: int, guide: Array) -> Array:
        """The probability of what a rough outline on the slice, and its prompts, point at."""
        prompt = self._prompt(number, guide > 0.5)
        pointed = guide > 0.5
        for click in prompt.include:
            pointed[tuple(np.clip(np.rint(click).astype(int), 0, np.array(guide.shape) - 1))] = True
        windows = [Window.around(pointed, self._spacing, GUIDE_MARGIN * zoom) for zoom in _ZOOMS]
        return self._whole(self._run(number, prompt, windows, mirror=True)[PROMPTED], prompt)

    def walk(self, number: int, first: Array, haste: int = 1) -> Array:
        """The volume's probability, from that of one slice. Each slice guides the next.

        With `haste`, the steps are that many times as long.
        """
        count = len(self._phases[0])
        if count == 1 or not (first > 0.5).any():
            return self.volume(number, first)
        stride = max(round(haste * _STRIDE * self._extent(first)[1] / self._thickness), 1)

        def onwards(step: int) -> dict[int, Array]:
            found, at, last, widest = {}, number, first, 0.0
            while (last > 0.5).any() and at != (at := int(np.clip(at + step, 0, count - 1))):
                centre, width = self._extent(last)
                widest = max(widest, width)
                window = Window.at(centre, GUIDE_MARGIN * widest, self._spacing)
                prompt = self._prompt(at, last > 0.5, stride)
                found[at] = last = self._whole(self._run(at, prompt, [window])[PROMPTED], prompt)
            return found

        before, after = in_threads(onwards, (-stride, stride))
        known, sections = zip(*sorted({**before, number: first, **after}.items()), strict=True)
        between = np.interp(np.arange(known[0], known[-1] + 1), known, np.arange(len(known)))
        volume = np.zeros(self._shape, np.float32)
        self.view(volume)[known[0] : known[-1] + 1] = np.tensordot(
            sampling(between, len(known)), sections, 1
        )
        return volume

    def _run(
        self, number: int, prompt: Prompt, windows: Sequence[Window], *, mirror: bool = False
    ) -> Array:
        """The mean over the phases and the windows. Many phases take the windows in turn."""
        looks = range(max(len(self._phases), len(windows)))

        def look(n: int) -> Array:
            image, window = self._phases[n % len(self._phases)][number], windows[n % len(windows)]
            return outline(self._model, image, prompt, window, mirror=mirror)

        return np.asarray(np.mean(list(in_threads(look, looks)), axis=0))

    def _prompt(self, number: int, guide: Array | None, stride: int = 1) -> Prompt:
        def here(index: Array) -> bool:
            return bool(abs(index[..., 0].mean() - number) <= stride / 2)

        include, exclude = (
            [index[1:].tolist() for index in map(self._turned, clicks) if here(index)]
            for clicks in (self._hints.include, self._hints.exclude)
        )
        contour = None
        for section in self._hints.contours:
            if section.axis == self._order[0] and here(index := self._turned(section.corners)):
                contour = fill_polygon(index[:, 1:], *self._phases[0].shape[1:])
        return Prompt(contour=contour, guide=guide, include=include, exclude=exclude)

    def _turned(self, index: Array) -> Array:
        turned, (count, rows, _) = index[..., self._order], self._phases[0].shape
        turned[..., 0] = np.clip(turned[..., 0], 0, count - 1)
        if self._down < 0:
            turned[..., 1] = rows - 1 - turned[..., 1]
        return turned

    def _extent(self, probability: Array) -> tuple[Array, float]:
        """The centre of an outline's box, and its longer side in millimetres."""
        start, stop = corners(bounding_box(probability > 0.5))
        return (start + stop - 1) / 2, float(((stop - start) * self._spacing).max())

    @staticmethod
    def _whole(probability: Array, prompt: Prompt) -> Array:
        """Nothing, unless the object touches its guide: a walk must not jump to a neighbour."""
        if prompt.guide is None or prompt.include or (prompt.guide & (probability > 0.5)).any():
            return probability
        return np.minimum(probability, 0.5 * prompt.guide)


def slices_of(
    model: Model, series: Series, grid: WorkingGrid, frame: int, axis: int, hints: Hints
) -> Slices:
    """One frame as it was acquired."""
    return Slices(
        model, grid.upright(series.pixels[frame, None]), grid.upright_spacing, grid, axis, hints
    )


def _kidney_probability(found: Array) -> float:
    inside = strongest_part(found[PROMPTED], found[PROMPTED] > 0.5)
    return float(found[KIDNEY][inside].mean()) if inside.any() else 0.0
