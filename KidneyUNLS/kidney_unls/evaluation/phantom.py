"""A simulated, breathing coronal DCE series with known outlines and kinetics."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ..core.arrays import Array, blur
from ..core.errors import KidneyUNLSError
from ..core.labels import LEFT, RIGHT, TRANSPLANT
from ..core.series import Protocol, Series
from ..motion.tracking import move
from .phantom_body import FAT, Blood, abdominal_organs, body_wall, kidney_shares, paint_pelvis

_FIELD_OF_VIEW_MM = 360.0
_PROTOCOL = Protocol(flip_deg=70, tr_s=0.003, field_strength_t=1.5)  # which is all but linear
_PELVIC_VIEW_MM = 90.0  # how much lower a graft's images are centred
_DEAD_PERFUSION = 0.3  # of a healthy kidney's: a kidney that no longer filters still has some blood


@dataclass(frozen=True)
class Phantom:
    series: Series
    labels: Array  # the true outlines
    parenchyma_ml: dict[int, float]
    curves: dict[int, Array]  # each parenchyma's true signal
    shifts_mm: Array  # towards the feet
    tissues: Array  # (k, j, i) at rest: 1 cortex, 2 medulla, 3 urine, 4 infarct


def simulate_series(
    *,
    frames: int = 60,
    size: int = 192,
    slices: int = 1,
    step_s: float = 3.0,
    uptake_per_min: tuple[float, float] = (0.7, 0.55),
    pelvis_mm: tuple[float, float] = (4.0, 4.0),
    breathing_mm: float = 10.0,
    seed: int = 0,
    graft: bool = False,
    obstructed: int | None = None,
    dead: int | None = None,
    infarcted: int | None = None,
    protocol: bool = False,
) -> Phantom:
    """Simulate a coronal series whose outlines and kinetics are known.

    Args:
        frames: How many frames. Contrast arrives after 16 s.
        size: Pixels across the 360 mm field of view.
        slices: One slice is 8 mm thick; several span 84 mm.
        step_s: Seconds between frames.
        uptake_per_min: Filtration for each millilitre, (right, left). A graft takes the first.
        pelvis_mm: The renal pelvis's radius, likewise. 13 is hydronephrosis.
        breathing_mm: How far native kidneys move.
        seed: For the noise and the breathing.
        graft: One transplant in the right iliac fossa, in place of the native kidneys.
        obstructed: The label of a kidney that filters but never excretes.
        dead: The label of a kidney that is poorly perfused and filters nothing.
        infarcted: The label of a kidney whose upper third never enhances.
        protocol: Record a flip angle, TR and field strength, so that flow and GFR are given.

    Returns:
        The `series`, with its true `labels`, volumes and curves.

    Example:
        >>> simulate_series(frames=8, size=96, graft=True, infarcted=3).series.frames
        8
    """
    present = (TRANSPLANT,) if graft else (RIGHT, LEFT)
    if {obstructed, dead, infarcted} - {None, *present}:
        raise KidneyUNLSError(f"The simulated kidneys' labels are {list(present)}.")
    rng = np.random.default_rng(seed)
    pixel, thickness = _FIELD_OF_VIEW_MM / size, 8.0 if slices == 1 else 84 / slices
    affine = np.array([[-pixel, 0, 0, 0], [0, 0, -thickness, 0], [0, -pixel, 0, 0], [0, 0, 0, 1.0]])
    affine[:3, 3] = -affine[:3, :3] @ (np.array([size, size, slices]) - 1) / 2
    affine[2, 3] -= graft * _PELVIC_VIEW_MM
    k, j, i = np.indices((slices, size, size), np.float32)
    points = np.stack([i, j, k], axis=-1) @ affine[:3, :3].T.astype(np.float32) + affine[:3, 3]
    times = np.arange(frames) * step_s
    blood = Blood(times)

    wall, cavity = body_wall(points, blood, pixel)
    organs = abdominal_organs(points, blood, pixel, rng)
    if graft:
        cavity = cavity * (1 - paint_pelvis(wall, points, blood, pixel))
    layers = wall if graft else organs  # a graft does not move with breathing
    truth, tissues = np.zeros((2, *k.shape), np.uint8)
    volumes, curves = {}, {}
    for label, uptake, pelvis in zip(present, uptake_per_min, pelvis_mm, strict=False):
        whole, cortex, medulla, urine, pole = kidney_shares(points, label, pelvis, pixel)
        infarct = pole * np.maximum(cortex, medulla) * (1 - urine) * (label == infarcted)
        parts = np.stack([cortex * (1 - medulla), medulla]) * (1 - urine) * (1 - infarct)
        tissue = np.array([part.sum() for part in parts])
        signals = blood.kidney(
            uptake / 60 * (label != dead),
            tissue[1] / tissue.sum(),
            perfusion=_DEAD_PERFUSION if label == dead else 1,
            drains=label != obstructed,
        )
        if graft:
            cavity = cavity * (1 - whole)
        layers.paint(whole, np.full(frames, 0.8 * FAT))
        for share, signal in zip((cortex, medulla, urine), signals, strict=True):
            layers.paint(share, signal)
        if label == infarcted:
            layers.paint(infarct, blood.tissue(130, 0, 1))
        border = blur(whole, 1 / pixel)  # where water meets fat, their signals cancel
        layers.paint(1.6 * border * (1 - border), np.zeros(frames))
        truth[whole > 0.5] = label
        for value, share in enumerate((cortex, medulla, urine, infarct), 1):
            tissues[share > 0.5] = value
        volumes[label] = float(tissue.sum() * pixel**2 * thickness / 1000)
        curves[label] = tissue @ signals[:2] / tissue.sum()

    depth = 1 + 0.15 * rng.standard_normal(frames)
    shifts = breathing_mm * depth * np.sin(np.pi * times / 4.4) ** 4
    shading = np.exp(-((points[..., 2] / 330) ** 2)).astype(np.float32)
    pixels, labels = np.empty((frames, *k.shape), np.int16), np.zeros((frames, *k.shape), np.uint8)
    for frame, shift in enumerate(shifts[:, None, None] * [[0, 1 / pixel, 0]]):
        image = wall.at(frame) + cavity * move(organs.at(frame)[None], shift)[0]
        noise = blur(rng.standard_normal((2, *k.shape), np.float32), 0.6) * 14
        pixels[frame] = np.hypot(blur(image, 1.1 / pixel) * shading + noise[0], noise[1])
        for label in present:
            labels[frame][move((truth == label)[None], shift * (not graft))[0] > 0.5] = label
    series = Series(
        pixels,
        affine,
        times,
        "simulated",
        simulated=True,
        protocol=_PROTOCOL if protocol else Protocol(),
    )
    return Phantom(series, labels, volumes, curves, shifts * (not graft), tissues)
