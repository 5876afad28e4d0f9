"""One kidney's surroundings with the breathing undone, where the user's prompts take effect."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
from scipy import ndimage

from ..core.arrays import Array, Mask, nearest_voxel
from ..core.contours import Section
from ..core.grid import WorkingGrid
from ..core.kidney_grid import KidneyGrid
from ..core.masks import holes_in_slices, strongest_part
from ..core.prompts import Click, Contour
from ..core.segmentation import Kidney
from ..core.series import Series
from ..network.model import Model
from .slices import ACROSS_COLUMNS, ACROSS_ROWS, SHARP, Hints, Slices

_CONTEXT_MM = 55.0  # the network's window reaches this far beyond the side of an adult's kidney
_PHASES = {2: 6, 3: 3}  # by the number of dimensions: a volume has many slices to outline
_FRAMES_PER_PHASE = 3  # averaged, against noise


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
        self._hints = Hints(
            [self._section(contour) for contour in kidney.contours],
            [self._index(one.point, one.frame) for one in kidney.clicks if one.include],
            [self._index(one.point, one.frame) for one in kidney.clicks if not one.include],
        )

    def from_input(self, values: Array, frame: int | None = None) -> Array:
        """A map of the upright input, on this frame or another."""
        motion = np.zeros((1, 3)) if frame is None else self._motion[[frame]]
        return np.asarray(self.area.from_input(values[None], motion)[0])

    def slices(self, axis: int) -> Slices:
        spacing = self.area.spacing * self.area.scale
        return Slices(self._model, self._phases, spacing, self.area.working, axis, self._hints)

    def voxel(self, click: Click) -> tuple[int, ...]:
        return nearest_voxel(self._index(click.point, click.frame), self.area.shape)

    def outlined(self) -> Array:
        """The probability of what the contour encloses, in a series of a single slice."""
        slices = self.slices(SHARP)
        return self.tidied(slices.volume(0, slices.around_contour(0)))

    def completed(self, rough: Array, within: Mask | None = None) -> Array:
        """A solid that has been swept across its rows, outlined anew from the other two planes."""
        across = self.slices(ACROSS_COLUMNS).swept(rough, within)
        sharp = self.slices(SHARP).swept(across, within, all_phases=True)
        return self.tidied((across + sharp) / 2)

    def reworked(self, probability: Array, piece: Mask, *, include: bool) -> Array:
        """With a rough piece added or taken out, and the slices through it outlined anew."""
        rough = np.where(piece, include, probability)
        return self.completed(self.slices(ACROSS_ROWS).swept(rough, piece), piece)

    def tidied(self, probability: Array) -> Array:
        """One kidney, whole: with its sinus, and with no stray part that the user did not click."""
        inside = probability > 0.5
        body = strongest_part(probability, inside) | _parts_at(self._hints.include, inside)
        holes = holes_in_slices(body)
        holes &= ~_parts_at(self._hints.exclude, holes)
        tidy = probability * (ndimage.maximum_filter(body, 3) & (body | ~inside))
        tidy[ndimage.maximum_filter(holes, (1, 3, 3)) & (holes | body)] = 1
        return np.asarray(tidy, np.float32)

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

    def _section(self, contour: Contour) -> Section:
        axis = Section.of(contour.points, self.area.working).axis
        return Section(axis, self._index(contour.points, contour.frame))


def _parts_at(indices: Sequence[Array], mask: Mask) -> Mask:
    """The connected parts of the mask that hold any of these places."""
    parts, _ = ndimage.label(mask)
    return mask & np.isin(parts, [parts[nearest_voxel(index, mask.shape)] for index in indices])
