"""One kidney held still: its compartments, their curves and their sizes."""

from __future__ import annotations

from collections.abc import Callable
from functools import cached_property, partial

import numpy as np

from ..core.arrays import Array, Box, Mask
from ..core.grid import WorkingGrid
from ..core.labels import KEYS
from .anatomy import cut_axes, length_mm, long_axis, nonenhancing
from .curves import COMPARTMENTS
from .measurement import Measurement, Missing, measured
from .regions import ARTERY, COLLECTING, CORTEX, MEDULLA, Phases, compartments, more_than_noise

_CUT = "The edge of the images cuts through this kidney."
_ACROSS = 0.5  # the cosine to the long axis, below which a cut spares the poles


class StillKidney:
    """`aligned` frames, the `whole` outline and the user's `drawn` regions lie in the upright `box`."""

    def __init__(
        self,
        label: int,
        box: Box,
        aligned: Array,
        whole: Mask,
        drawn: Array,
        phases: Phases | None,
        grid: WorkingGrid,
    ) -> None:
        self.label, self.name, self.box, self.whole = label, KEYS[label], box, whole
        self.aligned, self._phases, self._grid = aligned, phases, grid
        self.parts, self._dead = np.zeros(whole.shape, np.uint8), np.zeros(whole.shape, bool)
        self.tissues = None
        if phases:
            self.tissues = compartments(aligned, whole, phases, grid.upright_spacing / grid.scale)
            self._dead = nonenhancing(whole, self.tissues, label, grid)
            self.parts = self.tissues.parts * ~self._dead
        self.parts[whole & (drawn == 0)] = 0
        redrawn = whole & (drawn > 0) & (drawn < ARTERY)
        self.parts[redrawn] = (drawn[redrawn] - 1) % 3 + 1  # whatever side the kidney had then
        self._dead = self._dead & ~redrawn
        self.parenchyma = (self.parts == CORTEX) | (self.parts == MEDULLA)

    def signals(self) -> dict[str, Array]:
        masks = {f"{self.name}_{part}": self.parts == n for n, part in enumerate(COMPARTMENTS, 1)}
        masks[self.name] = self.parenchyma if self.parenchyma.any() else self.whole
        # Contrast may only line a dilated pelvis, and the mean of it all would hide that.
        if self.tissues and (filled := self.tissues.urine & (self.parts == COLLECTING)).any():
            masks[f"{self.name}_collecting"] = filled
        flat = self.aligned.reshape(len(self.aligned), -1)
        return {
            name: (flat @ mask.ravel().astype(np.float32)).astype(float) / mask.sum()
            for name, mask in masks.items()
            if more_than_noise(mask, int(self.whole.sum())) or name == self.name
        }

    def enhancement_percent(self) -> Array:
        """For each voxel of the box, in the nephrographic phase."""
        if not self._phases:
            return np.zeros(self.whole.shape)
        before = self.aligned[self._phases.baseline].mean(axis=0)
        rise = self.aligned[self._phases.nephrographic].mean(axis=0) - before
        return np.asarray(100 * self.whole * rise / max(float(np.median(before[self.whole])), 1e-9))

    def sizes(self) -> dict[str, Measurement]:
        masks = {
            "whole": self.whole,
            "parenchyma": self.parenchyma,
            "cortex": self.parts == CORTEX,
            "medulla": self.parts == MEDULLA,
            "pelvis": self.parts == COLLECTING,
        }
        units = ("ml", "cm2") if self._grid.dimensions == 2 else ("ml",)
        measures: dict[str, Callable[[], float]] = {
            f"{part}_{unit}": partial(self._size, mask, unit)
            for part, mask in masks.items()
            for unit in units
        }
        measures |= {
            "length_mm": self._length_mm,
            "nonenhancing_percent": self._nonenhancing_percent,
        }
        return {key: measured(key, measure) for key, measure in measures.items()}

    @cached_property
    def _cut_axes(self) -> list[int]:
        return cut_axes(self.whole, self.box, self._grid)

    def _check_divided(self) -> None:
        if not self._phases and not self.parenchyma.any():
            raise Missing(
                "Without a baseline and enhancement, parenchyma cannot be told from sinus."
            )

    def _size(self, mask: Mask, unit: str) -> float:
        if self._grid.dimensions == 2 and unit == "ml":
            raise Missing("A single slice gives an area, not a volume.")
        if self._cut_axes:
            raise Missing(_CUT)
        if mask is not self.whole:
            self._check_divided()
        mm3 = float(mask.sum() * abs(np.linalg.det(self._grid.input_affine)))
        return mm3 / 1000 if unit == "ml" else mm3 / self._grid.upright_spacing[0] / 100

    def _length_mm(self) -> float:
        spacing = self._grid.upright_spacing
        if self._cut_axes:
            axis = long_axis(self.whole, spacing)[1]
            if np.abs(axis[self._cut_axes]).max() > _ACROSS:
                raise Missing(_CUT)
        return length_mm(self.whole, spacing)

    def _nonenhancing_percent(self) -> float:
        self._check_divided()
        dead, living = int(self._dead.sum()), int(self.parenchyma.sum())
        return 100 * dead / max(dead + living, 1)
