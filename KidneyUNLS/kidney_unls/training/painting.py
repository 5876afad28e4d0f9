"""Paints the body and its kidneys onto a slice, as separate water and fat signals."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ..arrays import Array, blur, resize
from ..normalise import PIXEL_MM
from .anatomy import CT_FAT, CT_MUSCLE, Body, Tissue
from .contrast import Contrast
from .kidney_shape import KidneyShape


def smooth_noise(rng: np.random.Generator, size: int, grain_mm: float) -> Array:
    """A (size, size) random field with a spread near 1 and features near `grain_mm`."""
    knots = max(round(size * PIXEL_MM / grain_mm), 2)
    return 1.5 * resize(rng.standard_normal((knots, knots), np.float32), (size, size))


def step(values: Array, width: float) -> Array:
    """A soft step from 0 to 1 around 0."""
    return np.clip(0.5 + values / width, 0, 1)


@dataclass(frozen=True)
class PlacedKidney:
    """A shape, moved to `centre` and deformed by `matrix`."""

    shape: KidneyShape
    centre: Array
    matrix: Array
    midline_x: float
    transplant: bool = False
    finding: str = ""  # "scars", "infarcts", "dilated" or "cysts" for certain; else by chance

    def to_shape(self, points: Array) -> Array:
        return np.asarray((points - self.centre) @ np.linalg.inv(self.matrix).T + self.shape.centre)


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
        water *= 1 + (tissue == Tissue.SPLEEN) * contrast.mottle * self._noise(between(7, 18))

        # Bowel and stomach: walls that enhance around contents of any brightness.
        hollow = (tissue == Tissue.STOMACH) | (tissue == Tissue.OTHER) & (self._noise(70) > 0.4)
        wall = np.clip(3 * (lean - blur(lean * (tissue != Tissue.STOMACH), 1.2)), 0, 1)
        wall *= 1 - blur((tissue == Tissue.STOMACH).astype(np.float32), 1.0) ** 3
        water += hollow * wall * contrast.uptake * between(0, 0.9)
        water *= 1 + (tissue == Tissue.OTHER) * between(0, 0.2) * self._noise(between(12, 40))

        water *= 1 + between(0, 0.1) * self._noise(between(5, 10))

        inside = tissue != Tissue.AIR
        self.water[:] = inside * lean * water
        self.fat[:] = inside * (1 - lean) * contrast.fat * (1 + between(0, 0.15) * self._noise(8))

    def paint_decoy(self, centre: Array) -> None:
        """Something round that is no kidney: a bladder, a fluid collection, a loop of bowel."""
        between = self.rng.uniform
        radii = between(10, 52, 3)
        distance = np.linalg.norm((self.points - centre) / radii, axis=-1)
        depth = (1 - distance) * radii.min() + between(0, 2.5) * self._noise(25)
        wall = between(0.7, 1.4) + self.contrast.uptake * between(0, 0.8)
        contents = self.rng.choice([self.contrast.urine, between(0, 1.5)])
        contents = contents * (1 + between(0, 0.25) * self._noise(between(6, 20)))
        signal = wall + (contents - wall) * step(depth - between(1.5, 4), PIXEL_MM)
        cover = step(depth, PIXEL_MM) * (self.water + self.fat > 0)
        self.water += cover * (signal - self.water)
        self.fat *= 1 - cover

    def paint_kidney(self, placed: PlacedKidney, *, only_uptake: float | None = None) -> None:
        """Paint and label a kidney. On a real scan, add `only_uptake` times its enhancement."""
        between, chance, contrast, shape = (
            self.rng.uniform,
            self.rng.random,
            self.contrast,
            placed.shape,
        )
        local = placed.to_shape(self.points)
        near, (depth, sinus, pyramids, ducts, texture) = shape.sample(
            local, shape.depth, shape.sinus, shape.pyramids, shape.ducts, shape.texture
        )
        if not near.any():
            return
        fine, coarse = self._noise(between(5, 9))[near], self._noise(between(18, 35))[near]
        if only_uptake is None and (chance() < 0.2 or placed.finding == "scars"):
            depth = depth - between(1, 4) * np.maximum(coarse - 0.4, 0)
        cover = step(depth, PIXEL_MM)

        medulla = step(depth - between(3.5, 8) + 0.7 * fine, 3)
        medulla *= step(pyramids - between(0.6, 3) + between(0.3, 1.2) * fine, between(2, 4))
        water = contrast.cortex + (contrast.medulla - contrast.cortex) * medulla
        if shape.texture.any() and chance() < 0.3:  # the CT's own pattern in place of ours
            pattern = np.clip(-texture * between(2, 5), -0.3, 1)
            water = contrast.cortex + (contrast.medulla - contrast.cortex) * pattern
        water *= between(0.9, 1.1) * (1 + between(0, 0.08) * fine + between(0, 0.08) * coarse)
        if chance() < 0.08 or placed.finding == "infarcts":
            water += (between(0.6, 1.1) - water) * step(coarse - 0.8, 0.5)

        sinus = np.maximum(sinus, step(depth - between(14, 26) + 1.5 * fine, 3))
        fatty = sinus * step(fine + between(-1, 1.5), 1.5)
        water += (between(0.5, 1.2) + contrast.uptake * between(0, 0.8) - water) * sinus
        dilated = chance() < 0.12 or placed.finding == "dilated"
        calibre = between(4, 11) if dilated else between(0, 2.8)
        urine = step(calibre - ducts + 0.5 * fine, PIXEL_MM)
        urine *= np.maximum(
            step(depth - 4, 2), np.maximum(sinus, step(-depth - 1, 2) * (ducts < 5))
        )
        self._label(near, cover, placed)
        if only_uptake is not None:
            enhancement = np.maximum(water - 0.8, 0) * (1 - fatty) * (1 - urine)
            self.water[near] += only_uptake * cover * (enhancement + urine * contrast.urine / 2)
            return

        if chance() < 0.55:  # a patchy rim of perirenal fat
            rim = step(depth + between(0, 3) + between(0, 1.5) * coarse, PIXEL_MM)
            self._cover(near, rim, 0, contrast.fat)
        self._cover(near, cover, water * (1 - fatty), contrast.fat * fatty)
        self._cover(near, urine, contrast.urine, 0)
        if chance() < 0.15 or placed.finding == "cysts":
            for middle in self.rng.choice(local[near], self.rng.integers(1, 9)):
                radius = between(3, 14) - np.linalg.norm(local[near] - middle, axis=-1)
                self._cover(
                    near, step(radius, PIXEL_MM) * step(depth - 1.5, 2), between(0.2, 0.7), 0
                )

    def _label(self, near: Array, share: Array, placed: PlacedKidney) -> None:
        across = self.points[0, 0, -1] - self.points[0, 0, 0]
        medial = np.sign(placed.midline_x - placed.centre[0]) * across[0] / np.linalg.norm(across)
        truth = np.array([1, placed.transplant, step(medial, 1)])
        self.labels[near] += share[:, None] * (truth - self.labels[near])

    def _cover(self, near: Array, share: Array, water: Array | float, fat: Array | float) -> None:
        self.water[near] += share * (water - self.water[near])
        self.fat[near] += share * (fat - self.fat[near])

    def _noise(self, grain_mm: float) -> Array:
        field = smooth_noise(self.rng, self.water.shape[-1], grain_mm)
        return np.broadcast_to(field, self.water.shape)
