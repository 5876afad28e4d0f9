"""Paints and labels a kidney, healthy or diseased."""

from __future__ import annotations

import numpy as np

from ..core.arrays import Array, Mask
from ..network.preprocessing import PIXEL_MM
from .painting import Canvas, step
from .placement import PlacedKidney


def paint_kidney(canvas: Canvas, placed: PlacedKidney, *, only_uptake: float | None = None) -> None:
    """Paint and label a kidney. On a real scan, add `only_uptake` times its enhancement."""
    between, chance, shape = canvas.rng.uniform, canvas.rng.random, placed.shape
    contrast = canvas.contrast.with_function(placed.function)

    def has(finding: str, share_of_kidneys: float) -> bool:
        return chance() < share_of_kidneys or placed.finding == finding

    local = placed.to_shape(canvas.points)
    near, (depth, sinus, pyramids, ducts, texture) = shape.sample(
        local, shape.depth, shape.sinus, shape.pyramids, shape.ducts, shape.texture
    )
    if not near.any():
        return
    fine, coarse = canvas.noise(between(5, 9))[near], canvas.noise(between(18, 35))[near]
    if only_uptake is None and has("scars", 0.2):
        depth = depth - between(1, 4) * np.maximum(coarse - 0.4, 0)
    cover = step(depth, PIXEL_MM)
    _label(canvas, near, cover, placed)

    medulla = step(depth - between(3.5, 8) + 0.7 * fine, 3)
    medulla *= step(pyramids - between(0.6, 3) + between(0.3, 1.2) * fine, between(2, 4))
    if shape.texture.any() and chance() < 0.3:  # the CT's own pattern in place of ours
        medulla = np.clip(-texture * between(2, 5), -0.3, 1)
    water = contrast.cortex + (contrast.medulla - contrast.cortex) * medulla
    water *= between(0.9, 1.1) * (1 + between(0, 0.08) * fine + between(0, 0.08) * coarse)
    if has("infarcts", 0.08):
        water += (between(0.6, 1.1) - water) * step(coarse - 0.8, 0.5)

    sinus = np.maximum(sinus, step(depth - between(14, 26) + 1.5 * fine, 3))
    fatty = sinus * step(fine + between(-1, 1.5), 1.5)
    water += (between(0.5, 1.2) + contrast.uptake * between(0, 0.8) - water) * sinus
    dilated = has("dilated", 0.12)
    calibre = between(4, 13) if dilated else between(0, 2.8)
    urine = step(calibre - ducts + 0.5 * fine, PIXEL_MM)
    urine *= np.maximum(step(depth - 4, 2), np.maximum(sinus, step(-depth - 1, 2) * (ducts < 5)))
    if only_uptake is not None:
        enhancement = np.maximum(water - 0.8, 0) * (1 - fatty) * (1 - urine)
        canvas.water[near] += only_uptake * cover * (enhancement + urine * contrast.urine / 2)
        return

    elsewhere = 1 - canvas.labels[..., 0]  # what surrounds this kidney must spare the others
    if chance() < 0.55:  # a patchy rim of perirenal fat
        rim = step(depth + between(0, 3) + between(0, 1.5) * coarse, PIXEL_MM)
        canvas.cover(near, rim * elsewhere[near], 0, contrast.fat)
    if dilated and chance() < 0.5:  # the pelvis balloons outside the kidney
        pelvis = between(10, 24) - np.linalg.norm(local - shape.hilum, axis=-1)
        canvas.cover(..., step(pelvis, PIXEL_MM) * elsewhere, contrast.urine, 0)
    canvas.cover(near, cover, water * (1 - fatty), contrast.fat * fatty)
    canvas.cover(near, urine, contrast.urine, 0)

    def paint_ball(radius: float, signal: Array | float) -> None:
        middle = local[near][canvas.rng.integers(len(depth))]
        inside = radius - np.linalg.norm(local[near] - middle, axis=-1)
        canvas.cover(near, step(inside, PIXEL_MM) * step(depth - 1.5, 2), signal, 0)

    if has("tumour", 0.05):
        paint_ball(between(12, 28), (1 + contrast.uptake * between(0.1, 1)) * (1 + 0.15 * fine))
    if has("cysts", 0.15):
        for _ in range(canvas.rng.integers(1, 9)):
            paint_ball(between(3, 14), between(0.2, 0.7))
    if placed.finding == "polycystic":
        for _ in range(canvas.rng.integers(30, 80)):
            bled = chance() < 0.12
            paint_ball(between(3, 10), between(1.2, 2.5) if bled else between(0.2, 0.7))


def _label(canvas: Canvas, near: Mask, share: Array, placed: PlacedKidney) -> None:
    across = canvas.points[0, 0, -1] - canvas.points[0, 0, 0]
    medial = np.sign(placed.midline_x - placed.centre[0]) * across[0] / np.linalg.norm(across)
    truth = np.array([1, placed.transplant, step(medial, 1)])
    canvas.labels[near] += share[:, None] * (truth - canvas.labels[near])
