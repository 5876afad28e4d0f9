"""Paints a body's organs, fat and bone."""

from __future__ import annotations

import numpy as np

from ...core.arrays import Array, blur
from .bodies import CT_FAT, Body, Tissue
from .canvas import Canvas, Painted, step
from .contrast import log_uniform

_OBJECTS = (Tissue.SPLEEN, Tissue.LIVER, Tissue.GALLBLADDER, Tissue.BLADDER, Tissue.PSOAS)


def paint_body(canvas: Canvas, body: Body, points: Array) -> None:
    """Paint what the body has at `points` (3, n): the canvas's own, or displaced by a mass."""
    rng, contrast = canvas.rng, canvas.contrast
    between = rng.uniform

    def blurred(values: Array, sigma_mm: float) -> Array:
        sigma = max(round(2 * sigma_mm / canvas.pixel_mm), 1) / 2
        return blur(values.reshape(canvas.size), sigma).ravel()

    grey, tissue = body.grey.at(points.T), body.tissue.at(points.T, order=0)
    typical = body.typical_grey[tissue]
    lean = step((grey - CT_FAT) / (0.85 * typical - CT_FAT) - between(0.4, 0.6), between(0.4, 1))
    if rng.random() < 0.35:  # a child or a thin patient: fat planes close up
        closed = step(blurred(lean, between(3, 9)) - between(0.1, 0.45), 0.2)
        lean = np.maximum(lean, closed * np.float32(between(0.6, 1)))

    marbled = (tissue == Tissue.OTHER) & (grey < 140) | (tissue == Tissue.PSOAS)
    lean *= 1 - between(0, 0.6) * marbled * step(canvas.noise(between(3, 9)) - between(0.6, 2), 1)

    signal = _organs(canvas).take(tissue, axis=1)
    other = tissue == Tissue.OTHER
    dense = step(grey - between(135, 160), 35) * other
    bone = step(grey - between(175, 205), 45) * other
    marrow = contrast.tissue(
        contrast.either(rng, (0.3, 1.5), (0.5, 3)), fat=between(0, 0.6), fast=0.1
    )
    signal += dense * (contrast.tissue(between(0.7, 1.4), blood=between(0, 0.5)) - signal)
    signal += bone * (marrow - signal)
    signal *= 1 - between(0, 0.85) * step(grey - 245, 20) * other

    # Bowel and stomach: walls that enhance around contents of any brightness.
    hollow = ((tissue == Tissue.BOWEL) | (tissue == Tissue.STOMACH)) * lean
    lumen = step(blurred(hollow, between(1.5, 4)) - between(0.55, 0.9), 0.25) * hollow
    kind = canvas.noise(between(25, 70)) + between(-1, 1)
    contents = np.interp(kind, (-1.2, -0.5, 0.1, 0.7), (0.1, between(0.5, 2.5), 1, contrast.fluid))
    contents *= np.abs(1 + between(0, 0.45) * canvas.noise(between(3, 9)))
    signal[1:] += lumen * (contents.astype(np.float32) - signal[1:])

    signal *= 1 + between(-0.6, 1.2) * np.clip(grey / typical - 1, -0.3, 0.5) * ~other
    mottled = tissue == Tissue.SPLEEN
    if mottled.any():  # it enhances in patches at first
        early = contrast.tissue(0, fast=1) - contrast.tissue(0, slow=1)
        signal += early * (mottled * between(0, 0.3) * canvas.noise(between(5, 14)))
    signal *= 1 + between(0, 0.18) * canvas.noise(between(15, 50)) * other
    signal *= 1 + between(0, 0.08) * canvas.noise(between(3, 9))

    streaks = 1 + between(0, 0.2) * canvas.noise(between(4, 12))
    fat = contrast.tissue(between(0, 0.15), fat=1) * streaks
    inside = tissue != Tissue.AIR
    canvas.signal[:] = np.maximum(fat + lean * (signal - fat), 0) * inside
    canvas.objects += [Painted(lean * own, 0) for kind in _OBJECTS if (own := tissue == kind).any()]


def _organs(canvas: Canvas) -> Array:
    """A column for each Tissue."""
    rng, contrast = canvas.rng, canvas.contrast
    between, tissue = rng.uniform, contrast.tissue

    def water(t1: tuple[float, float], t2: tuple[float, float]) -> float:
        return contrast.either(rng, t1, t2)

    muscle = tissue(1, slow=between(0, 0.1))
    gut = tissue(water((0.7, 1.6), (1, 3)), fast=between(0.1, 0.8))
    bile = contrast.fluid if contrast.t2_weighted else between(0.3, 2.2)
    organs = {
        Tissue.AIR: tissue(0),
        Tissue.OTHER: muscle,
        Tissue.PSOAS: muscle * np.float32(between(0.7, 1.2)),
        Tissue.SPLEEN: tissue(water((0.6, 1.4), (1.8, 5)), fast=between(0.15, 1.15)),
        Tissue.LIVER: tissue(water((0.8, 2.1), (0.8, 2.5)), fast=0.08, slow=between(0, 0.65)),
        Tissue.GALLBLADDER: tissue(bile),
        Tissue.STOMACH: gut,
        Tissue.BOWEL: gut,
        Tissue.AORTA: tissue(contrast.blood, blood=between(0.5, 1.4)),
        Tissue.VEIN: tissue(contrast.blood, fast=between(0, 0.4), slow=between(0.2, 0.8)),
        Tissue.PANCREAS: tissue(water((1, 2), (1, 2.5)), fast=between(0.3, 0.9)),
        Tissue.BLADDER: tissue(contrast.fluid, urine=log_uniform(rng, 0.1, 2.5)),
        Tissue.SPINAL_CANAL: tissue(contrast.fluid),
    }
    return np.hstack([organs[kind] for kind in Tissue])
