"""Runs the prompted network, which sees one image, through the slices of a volume."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy import ndimage

from ..core.arrays import Array, Mask, bounding_box, corners, interpolate_slices, nearest_voxel
from ..core.contours import Section, fill_polygon
from ..core.grid import WorkingGrid
from ..core.parallel import in_threads
from ..core.series import Series
from ..network.model import Model
from ..network.prompted import CONTOUR_MARGIN, GUIDE_MARGIN, Prompt, Window, outline

# The upright axes. A kidney's ends show poorly on the slices that graze it, and well on those that
# cross them, so a volume is swept across its rows, then across its columns, and then as it is shown.
SHARP, ACROSS_ROWS, ACROSS_COLUMNS = range(3)
_STRIDE = 0.12  # of the cube root of the kidney's volume; slices nearer than that tell nothing new
_LOOSENESS = 0.1  # of the root of a section's area; with more, the estimate grows at each sweep
_TIGHTENING = 0.06  # of the root of a contour's area; chosen on simulated kidneys
_GROWING_ROUNDS = 2  # each sees only a little beyond the last outline
_ELONGATION = 2.0  # a kidney's length over its width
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
        self._is_axial = grid.is_axial(axis)
        self._order, self._down = grid.slices_across(axis)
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

    def around_contour(self, number: int) -> Array:
        """The probability of what the slice's contour encloses."""
        prompt = self._prompt(number)
        assert prompt.contour is not None
        tighter = replace(prompt, contour=self._tightened(prompt.contour))
        return self._carefully(number, [prompt, tighter], CONTOUR_MARGIN)

    def around_click(self, number: int, side_mm: float) -> Array:
        """The same for what the slice's include click lies in, seen in a window of that size."""
        prompt = self._prompt(number)
        window = Window.at(np.array(prompt.include[0]), side_mm, self._spacing)
        return outline(self._model, self._phases[0][number], prompt, window)

    def redrawn(self, number: int, guide: Mask) -> Array:
        """The probability of what the slice's clicks make of its contour, or else of a rough outline.

        The network clings to a guide, so it gets none while the contour holds what was clicked.
        """
        prompt, clicked = self._prompt(number), np.zeros_like(guide)
        for click in prompt.include:
            clicked[nearest_voxel(np.array(click), guide.shape)] = True
        if prompt.contour is not None and prompt.contour[clicked].all():
            return self.around_contour(number)
        guided = replace(prompt, contour=None, guide=guide)
        return self._carefully(number, [guided], GUIDE_MARGIN, guide | clicked)

    def grown(self, number: int, guess: Mask, known: Mask | bool = False) -> Array:
        """The probability of a kidney, from a poor guess at it. It holds any `known` pixels."""
        places = np.argwhere(known).tolist()
        include = places[len(places) // 4 :: len(places) // 2 + 1]
        found = guess.astype(np.float32)
        for _ in range(_GROWING_ROUNDS):
            contour = self._loosely_around((found > 0.5) | known)
            if not contour.any():
                break
            prompt = Prompt(contour=contour, include=include)
            found = self._carefully(number, [prompt], CONTOUR_MARGIN)
        return found

    def inflated(self, drawn: Mask) -> Mask:
        """A rounded solid about a mask on one slice: as thick as it is wide, or as long as a kidney."""
        number = int(self.view(drawn).any(axis=(1, 2)).argmax())
        inside = self.view(drawn)[number]
        depth = ndimage.distance_transform_edt(inside, self._spacing)
        half = np.sqrt(depth * (2 * depth.max() - depth)) * (_ELONGATION if self._is_axial else 1)
        solid = np.zeros(self._shape, bool)
        away = np.abs(np.arange(len(self._phases[0])) - number) * self._thickness
        self.view(solid)[:] = away[:, None, None] < half
        return solid

    def opened(self, piece: Mask, radius_mm: float) -> Mask:
        """The parts of a mask on one slice that a disc of that radius fits into."""
        core = ndimage.distance_transform_edt(piece, self._spacing) > radius_mm
        return (
            piece
            & (ndimage.distance_transform_edt(~core, self._spacing) <= 2 * radius_mm)
            & core.any()
        )

    def extended(self, number: int, piece: Mask) -> Mask:
        """A piece of one slice, carried to either side by half of its length."""
        solid = np.zeros(self._shape, bool)
        if piece.any():
            start, stop = corners(bounding_box(piece))
            reach = round(((stop - start) * self._spacing).max() / 2 / self._thickness)
            self.view(solid)[max(number - reach, 0) : number + reach + 1] = piece
        return solid

    def swept(
        self, estimate: Array, within: Mask | None = None, *, all_phases: bool = False
    ) -> Array:
        """The volume's probability, outlined anew on the slices that cut the mask `within`.

        Each slice is given a loose contour around the `estimate`. Unless `all_phases` are wanted
        on each, the slices take the phases in turn.
        """
        swept = estimate.astype(np.float32)
        sections, inside = self.view(swept), self.view(estimate > 0.5)
        used = np.flatnonzero((inside if within is None else self.view(within)).any(axis=(1, 2)))
        if not len(used):
            return swept
        size_mm = np.cbrt(inside.sum() * self._thickness * self._spacing.prod())
        stride = max(round(_STRIDE * size_mm / self._thickness), 1)
        count = -(-len(used) // stride)
        spaced = used[((np.arange(count) + 0.5) * len(used) / count).astype(int)].tolist()
        drawn = [one.number(self._shape) for one in self._contours()]
        numbers = sorted({*spaced, *(number for number in drawn if number in used)})

        def look(turn: int) -> Array:
            prompt = self._prompt(number := numbers[turn], stride)
            if prompt.contour is None:
                prompt = replace(prompt, contour=self._loosely_around(inside[number]))
            if not np.any(prompt.contour):
                return np.asarray(sections[number])
            window = Window.around(np.asarray(prompt.contour), self._spacing, CONTOUR_MARGIN)
            images = self._phases if all_phases else [self._phases[turn % len(self._phases)]]
            found = [
                outline(self._model, one[number], prompt, window, mirror=False) for one in images
            ]
            return np.asarray(np.mean(found, axis=0))

        start, stop = int(used[0]), int(used[-1]) + 1
        known = {n: sections[n] for n in (start - 1, stop) if 0 <= n < len(sections)}
        known |= zip(numbers, in_threads(look, range(len(numbers))), strict=True)
        at = np.array(sorted(known))
        sections[start:stop] = interpolate_slices(np.array([known[n] for n in at]), at, start, stop)
        return swept

    def _carefully(
        self, number: int, prompts: Sequence[Prompt], margin: float, pointed: Mask | None = None
    ) -> Array:
        """The mean over the phases, which take the prompts and two sizes in turn; for a few phases,
        over mirror images too. The window lies around what is `pointed` at, or else the contour.
        """

        def look(turn: int) -> Array:
            prompt = prompts[turn % len(prompts)]
            around = np.asarray(prompt.contour if pointed is None else pointed)
            window = Window.around(around, self._spacing, margin * _ZOOMS[turn % len(_ZOOMS)])
            image = self._phases[turn % len(self._phases)][number]
            return outline(self._model, image, prompt, window, mirror=len(turns) == len(_ZOOMS))

        turns = range(max(len(self._phases), len(_ZOOMS)))
        return np.asarray(np.mean(list(in_threads(look, turns)), axis=0))

    def _prompt(self, number: int, stride: int = 1) -> Prompt:
        """The user's contour on that slice, and the clicks within half a stride of it."""
        include, exclude = (
            [
                at[1:].tolist()
                for at in map(self._turned, clicks)
                if abs(at[0] - number) <= stride / 2
            ]
            for clicks in (self._hints.include, self._hints.exclude)
        )
        contour = None
        for section in self._contours():
            if section.number(self._shape) == number:
                contour = fill_polygon(
                    self._turned(section.corners)[:, 1:], *self._phases[0].shape[1:]
                )
        return Prompt(contour=contour, include=include, exclude=exclude)

    def _contours(self) -> list[Section]:
        return [one for one in self._hints.contours if one.axis == self._order[0]]

    def _turned(self, index: Array) -> Array:
        turned, (count, rows, _) = index[..., self._order], self._phases[0].shape
        turned[..., 0] = np.clip(turned[..., 0], 0, count - 1)
        if self._down < 0:
            turned[..., 1] = rows - 1 - turned[..., 1]
        return turned

    def _tightened(self, contour: Mask) -> Mask:
        """The network takes in too much of a very loose contour, and forgives one that cuts in."""
        box, tight = bounding_box(contour, 1), np.zeros_like(contour)
        depth = ndimage.distance_transform_edt(contour[box], self._spacing)
        margin_mm = _TIGHTENING * np.sqrt(contour.sum() * self._spacing.prod())
        tight[box] = depth > min(margin_mm, depth.max() / 2)
        return tight

    def _loosely_around(self, inside: Mask) -> Mask:
        if not inside.any():
            return inside
        margin_mm = _LOOSENESS * np.sqrt(inside.sum() * self._spacing.prod()) + self._spacing.max()
        return np.asarray(ndimage.distance_transform_edt(~inside, self._spacing) <= margin_mm)


def slices_of(
    model: Model, series: Series, grid: WorkingGrid, frame: int, axis: int, hints: Hints
) -> Slices:
    """One frame as it was acquired."""
    return Slices(
        model, grid.upright(series.pixels[frame, None]), grid.upright_spacing, grid, axis, hints
    )
