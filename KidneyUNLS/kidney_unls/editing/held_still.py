"""One kidney's surroundings with the breathing undone, where the user's prompts take effect."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy import ndimage

from ..core.arrays import Array, Mask, nearest_voxel
from ..core.contours import Section
from ..core.grid import WorkingGrid
from ..core.kidney_grid import KidneyGrid
from ..core.masks import strongest_part
from ..core.prompts import Click, Contour
from ..core.segmentation import Kidney
from ..core.series import Series
from ..network.model import Model
from .slices import ACROSS_COLUMNS, ACROSS_ROWS, SHARP, Hints, Slices

# Lengths are those on a kidney of an adult's size.
_CONTEXT_MM = 55.0  # the network's window reaches this far beyond a kidney's side
_PHASES = {2: 6, 3: 3}  # by the number of dimensions
_FRAMES_PER_PHASE = 3  # averaged, against noise
_SHARP_WEIGHT = 1.0  # the slices as acquired, against the reformatted ones
_THIN_MM = 2.0  # a difference no deeper than this is jitter, and not what a click is about
_CLICK_MM = 4.0  # a ball that the level set does not smooth away
_NEAR_CLICK_MM = 12.0  # here the network's new outline is always taken


class HeldStill:
    """Maps are on the grid `area`, and show the kidney as it lies on `frame`."""

    def __init__(
        self,
        model: Model,
        series: Series,
        grid: WorkingGrid,
        kidney: Kidney,
        frame: int,
        inside: Mask,
    ) -> None:
        """`inside` is roughly the kidney on that frame, over the whole upright input."""
        self._model, self._motion = model, kidney.motion - kidney.motion[frame]
        self.area = KidneyGrid.around(inside, grid, _CONTEXT_MM)
        self._phases = self._phase_images(series, kidney, frame)
        self._hints = self._hints_of(kidney.prompts)

    def from_input(self, values: Array) -> Array:
        return np.asarray(self.area.from_input(values[None], np.zeros((1, 3)))[0])

    def to_input(self, values: Array) -> Array:
        whole = np.zeros(self.area.working.upright_shape, np.float32)
        box, (whole[box],) = self.area.to_input(values[None], np.zeros((1, 3)))
        return whole

    def _hints_of(self, prompts: Sequence[Contour | Click]) -> Hints:
        clicks = [one for one in prompts if isinstance(one, Click)]
        return Hints(
            [self._section(one) for one in prompts if isinstance(one, Contour)],
            [self._index(one.point, one.frame) for one in clicks if one.include],
            [self._index(one.point, one.frame) for one in clicks if not one.include],
        )

    def _section(self, contour: Contour) -> Section:
        drawn = Section.of(contour.points, self.area.working)
        return replace(drawn, corners=self._index(contour.points, contour.frame))

    def slices(self, axis: int) -> Slices:
        spacing = self.area.spacing * self.area.scale
        return Slices(self._model, self._phases, spacing, self.area.working, axis, self._hints)

    def outlined(self, rough: Array) -> Array:
        """The probability of what the contour encloses."""
        if self.area.working.dimensions == 3:
            return self.completed(rough)
        slices = self.slices(SHARP)
        return self.tidied(slices.volume(0, slices.around_contour(0)[0]))

    def completed(self, rough: Array, within: Mask | None = None) -> Array:
        """A solid that has been swept across its rows, outlined anew from the other two planes."""
        across = self.slices(ACROSS_COLUMNS).swept(rough, within)
        sharp = self.slices(SHARP).swept(across, within, all_phases=True)
        return self.tidied((across + _SHARP_WEIGHT * sharp) / (1 + _SHARP_WEIGHT))

    def obeys(self, probability: Array, click: Click) -> bool:
        return bool(probability[self._voxel(click)] > 0.5) == click.include

    def mended(self, probability: Array, click: Click) -> tuple[Array, Mask, nearest_voxel]:
        """The probability once the click has added or removed its region, and where it changed."""
        voxel, inside = self._voxel(click), probability > 0.5
        distance = self._distance_to(voxel)
        near = distance < _NEAR_CLICK_MM

        def region_of(proposed: Mask) -> Mask:
            """What differs, as the click asks, and reaches it."""
            differing = (proposed == click.include) & (inside != click.include)
            cores, _ = ndimage.label(ndimage.binary_erosion(differing, self._ball(_THIN_MM)))
            reached = np.isin(cores, cores[near & (cores > 0)])
            return np.asarray(
                near | ndimage.maximum_filter(reached, self._ball(3 * _THIN_MM).shape)
            )

        sizes = [inside.take(at, axis).sum() for axis, at in enumerate(voxel)]
        axis = SHARP if sizes[SHARP] else int(np.argmax(sizes))
        slices, number = self.slices(axis), voxel[axis]
        guide = slices.view(inside)[number] if max(sizes) else slices.view(inside).any(axis=0)
        found = slices.redrawn(number, guide)
        proposed = slices.volume(number, found)
        if self.area.working.dimensions == 3:
            change = ((found > 0.5) != guide) & ((found > 0.5) == click.include)
            clicked = strongest_part(slices.view(np.exp(-distance / _CLICK_MM))[number], change)
            piece = slices.extended(number, clicked) | (distance < _CLICK_MM)
            rough = np.where(piece, click.include, probability)
            proposed = self.completed(self.slices(ACROSS_ROWS).swept(rough, piece), piece)

        region, toward = region_of(proposed > 0.5), np.maximum if click.include else np.minimum
        mended = np.where(region, toward(probability, proposed), probability)
        if not self.obeys(mended, click):
            mended[distance < _CLICK_MM] = click.include
        return self.tidied(mended), region

    def tidied(self, probability: Array) -> Array:
        """One kidney, whole: with its sinus, and with no stray part that the user did not click."""
        inside = probability > 0.5
        body = strongest_part(probability, inside)
        body |= ndimage.binary_propagation(self._marked(self._hints.include) & inside, mask=inside)
        holes = (
            ndimage.binary_fill_holes(body, ndimage.generate_binary_structure(2, 1)[None]) & ~body
        )
        holes &= ~ndimage.binary_propagation(self._marked(self._hints.exclude) & holes, mask=holes)
        near = ndimage.maximum_filter(body, 3)
        tidy = np.where(near & (body | ~inside), probability, 0)
        return np.where(ndimage.maximum_filter(holes, (1, 3, 3)) & (holes | body), 1, tidy).astype(
            np.float32
        )

    def _phase_images(self, series: Series, kidney: Kidney, frame: int) -> Array:
        """Means of a few frames each, spread over time, and the image of what enhances."""
        grid = self.area.working
        count = _PHASES[grid.dimensions]
        tracked = [n for n in range(series.frames) if n not in kidney.frame_flags] or [frame]
        some = tracked[:: -(-len(tracked) // (count * _FRAMES_PER_PHASE))]
        frames = grid.upright(series.pixels)
        still = np.concatenate(
            [self.area.from_input(frames[n, None], self._motion[[n]]) for n in some]
        )
        phases = [group.mean(axis=0) for group in np.array_split(still, min(count, len(some)))]
        if len(some) > 1:
            phases.append(still.mean(axis=0) - still[still.mean(axis=(1, 2, 3)).argmin()])
        return np.stack(phases)

    def _index(self, points: Array, frame: int) -> Array:
        return self.area.index(self.area.working.upright_index(points), self._motion[frame])

    def _voxel(self, click: Click) -> tuple[int, ...]:
        return nearest_voxel(self._index(click.point, click.frame), self.area.shape)

    def _marked(self, indices: Sequence[Array]) -> Mask:
        marked = np.zeros(self.area.shape, bool)
        for index in indices:
            marked[nearest_voxel(index, self.area.shape)] = True
        return marked

    def _distance_to(self, voxel: Sequence[int], shape: Sequence[int] | None = None) -> Array:
        places = zip(
            np.indices(shape or self.area.shape, sparse=True), voxel, self.area.spacing, strict=True
        )
        return np.asarray(np.sqrt(sum(((index - at) * size) ** 2 for index, at, size in places)))

    def _ball(self, radius_mm: float) -> Mask:
        reach = np.rint(radius_mm / self.area.spacing).astype(int) * (np.array(self.area.shape) > 1)
        return self._distance_to(reach, tuple(2 * reach + 1)) <= max(
            radius_mm, (reach * self.area.spacing).max()
        )
