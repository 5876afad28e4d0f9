"""Finds the joined phases whose signal cannot be compared with the others'."""

from __future__ import annotations

from itertools import pairwise

import numpy as np

from ...core.arrays import Array, resize
from .likeness import ratio
from .scan import Contrast, Scan, grouped

# Settings this close change a spoiled gradient echo's signal by less than about 5%.
_SETTINGS = {
    "flip_deg": ("flip angle", "°", 1.05),
    "tr_ms": ("repetition time", " ms", 1.05),
    "te_ms": ("echo time", " ms", 1.3),
}
_COARSE_PIXELS = 24  # across an image: coarse enough that breathing and noise average out
_UNENHANCED_PERCENTILE = 15  # at least this much of the body is fat, bone and muscle
_MOST_SCALE_RATIO = 1.35  # those tissues enhance by less


def unmeasurable_frames(
    pixels: Array, frames_of: dict[Scan, list[int]]
) -> tuple[Contrast, dict[int, str]]:
    """The settings of most frames; and the frames on another scale, each with the reason."""
    alike = grouped(frames_of, lambda scan: scan.contrast)
    usual = max(alike, key=lambda scans: sum(scan.frames for scan in scans))[0].contrast
    reasons = {
        number: reason
        for scan, numbers in frames_of.items()
        if (reason := _other_settings(scan.contrast, usual))
        for number in numbers
    }
    # The headers do not always tell of a new prescan, so the images are compared where scans meet.
    scan_of = {number: scan for scan, numbers in frames_of.items() for number in numbers}
    kept = [number for number in range(len(pixels)) if number not in reasons]
    steps = [
        1.0 if scan_of[before] is scan_of[after] else _scale_step(pixels[before], pixels[after])
        for before, after in pairwise(kept)
    ]
    scales = np.cumprod([1.0, *steps])
    for number, scale in zip(kept, scales / np.sort(scales)[len(scales) // 2], strict=True):
        if ratio(scale, 1) > _MOST_SCALE_RATIO:
            reasons[number] = (
                f"Tissue that hardly enhances is {scale:.1f} times as bright as in the other "
                "frames, so the scanner's gain has changed."
            )
    return usual, reasons


def _other_settings(own: Contrast, usual: Contrast) -> str | None:
    for field, (name, unit, most) in _SETTINGS.items():
        if ratio(ours := getattr(own, field), theirs := getattr(usual, field)) > most:
            return f"The {name} is {ours:g}{unit}, and {theirs:g}{unit} in the other frames."
    if own.receiver != usual.receiver:
        return (
            "The coil, the receiver's gain or the intensity filter differs from the other frames'."
        )
    return None


def _scale_step(before: Array, after: Array) -> float:
    """The factor between two frames that contrast cannot explain, or 1."""
    first, second = (
        resize(one.astype(np.float32), [_COARSE_PIXELS] * 2) for one in (before, after)
    )
    body = (first > max(first.mean() / 2, 0)) & (second > max(second.mean() / 2, 0))
    if not body.any():
        return 1.0
    # Contrast may brighten all but the unenhanced tissue, and its washout dims less than half.
    least, middle = np.percentile(second[body] / first[body], (_UNENHANCED_PERCENTILE, 50))
    step = float(np.clip(1, least, middle))
    return step if ratio(step, 1) > _MOST_SCALE_RATIO else 1.0
