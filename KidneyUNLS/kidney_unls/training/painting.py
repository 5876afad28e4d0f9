"""Paints the body onto a slice, as separate water and fat signals."""

from __future__ import annotations

from types import EllipsisType

import numpy as np

from ..core.arrays import Array, Mask, blur, resize
from ..network.preprocessing import PIXEL_MM
from .anatomy import CT_FAT, CT_MUSCLE, Body, Tissue
from .contrast import Contrast


def smooth_noise(rng: np.random.Generator, size: int, grain_mm: float) -> Array:
    """A (size, size) random field with a spread near 1 and features near `grain_mm`."""
    knots = max(round(size * PIXEL_MM / grain_mm), 2)
    return 1.5 * resize(rng.standard_normal((knots, knots), np.float32), (size, size))


def step(values: Array, width: float) -> Array:
    """A soft step from 0 to 1 around 0."""
    return np.clip(0.5 + values / width, 0, 1)


class Canvas:
    """Signals and labels at `points` (layer, row, column, 3): a few layers through one slice."""

    def __init__(self, points: Array, contrast: Contrast, rng: np.random.Generator) -> None:
        self.points, self.contrast, self.rng = points, contrast, rng
        self.water, self.fat = np.zeros((2, *points.shape[:-1]), np.float32)
        self.labels = np.zeros(points.shape, np.float32)  # the network's three outputs

    def paint_body(self, body: Body) -> None:
        between, contrast = self.rng.uniform, self.contrast
        grey, tissue = body.grey.at(self.points), body.tissue.at(self.points, order=0)
        typical = body.typical_grey[tissue]
        lean = np.clip((grey - CT_FAT) / (0.85 * typical - CT_FAT), 0, 1) ** between(0.6, 1.5)
        if self.rng.random() < 0.3:  # a thin patient: fat planes close up
            lean = np.maximum(lean, step(blur(lean, 1.5) - between(0.25, 0.5), 0.2))

        vessels = between(0.7, 1.4) + contrast.uptake * between(0, 0.6)
        cortical_bone = contrast.marrow * between(0.3, 1.1)
        other = np.interp(
            grey,
            (CT_MUSCLE + 10, between(145, 175), between(200, 230), 255),
            (1, vessels, contrast.marrow, cortical_bone),
        )
        texture = 1 + between(-0.6, 1.2) * np.clip(grey / typical - 1, -0.3, 0.5)
        water = np.where(tissue == Tissue.OTHER, other, contrast.organs[tissue] * texture)
        water *= 1 + (tissue == Tissue.SPLEEN) * contrast.mottle * self.noise(between(7, 18))

        # Bowel and stomach: walls that enhance around contents of any brightness.
        hollow = (tissue == Tissue.STOMACH) | (tissue == Tissue.OTHER) & (self.noise(70) > 0.4)
        wall = np.clip(3 * (lean - blur(lean * (tissue != Tissue.STOMACH), 1.2)), 0, 1)
        wall *= 1 - blur((tissue == Tissue.STOMACH).astype(np.float32), 1.0) ** 3
        water += hollow * wall * contrast.uptake * between(0, 0.9)
        water *= 1 + (tissue == Tissue.OTHER) * between(0, 0.2) * self.noise(between(12, 40))

        water *= 1 + between(0, 0.1) * self.noise(between(5, 10))

        inside = tissue != Tissue.AIR
        self.water[:] = inside * lean * water
        self.fat[:] = inside * (1 - lean) * contrast.fat * (1 + between(0, 0.15) * self.noise(8))

    def paint_decoy(self, centre: Array) -> None:
        """Something round that is no kidney: a bladder, a fluid collection, bowel, a heart."""
        between, contrast = self.rng.uniform, self.contrast
        radii = between(10, 52, 3)
        distance = np.linalg.norm((self.points - centre) / radii, axis=-1)
        depth = (1 - distance) * radii.min() + between(0, 2.5) * self.noise(25)
        wall = between(0.7, 1.4) + contrast.uptake * between(0, 0.8)
        contents = self.rng.choice([contrast.urine, between(0, 1.5), contrast.organs[Tissue.AORTA]])
        contents = contents * (1 + between(0, 0.25) * self.noise(between(6, 20)))
        signal = wall + (contents - wall) * step(depth - between(1.5, 5), PIXEL_MM)
        self.cover(..., step(depth, PIXEL_MM) * (self.water + self.fat > 0), signal, 0)

    def paint_arm(self, centre: Array) -> None:
        """An arm beside the body, where the CTs have none."""
        between = self.rng.uniform
        radius = between(30, 50)
        reach = np.linalg.norm((self.points - centre) * (1, 1, between(0.1, 0.4)), axis=-1)
        reach += 2 * self.noise(40)
        air = self.water + self.fat == 0
        for edge, water, fat in (
            (radius, 0, self.contrast.fat),
            (radius - between(3, 14), between(0.8, 1.8) * (1 + 0.12 * self.noise(12)), 0),
            (11, 0.1, 0),
            (7, 0, self.contrast.fat),
        ):
            self.cover(..., air * step(edge - reach, PIXEL_MM), water, fat)

    def cover(
        self, where: Mask | EllipsisType, share: Array, water: Array | float, fat: Array | float
    ) -> None:
        """Replace a `share` of the signals at `where`."""
        self.water[where] += share * (water - self.water[where])
        self.fat[where] += share * (fat - self.fat[where])

    def noise(self, grain_mm: float) -> Array:
        field = smooth_noise(self.rng, self.water.shape[-1], grain_mm)
        return np.broadcast_to(field, self.water.shape)
