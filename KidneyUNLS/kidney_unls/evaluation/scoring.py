"""Scores labels against a reference, as in the paper's Table 4."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import ndimage

from ..core.arrays import Array, Mask, bounding_box, dice
from ..core.errors import KidneyUNLSError
from ..core.labels import KEYS, NOT_LABELLED
from ..core.series import Series

MEASURES = ("dice", "iou", "hd95_mm")


@dataclass(frozen=True)
class Score:
    """One kidney on one labelled frame or slice."""

    frame: int
    label: int
    dice: float
    hd95_mm: float

    @property
    def iou(self) -> float:
        return self.dice / (2 - self.dice)


def evaluate(labels: Series, reference: Series, pre_contrast: int = 5) -> dict[str, Any]:
    """Mean and spread over kidneys and labelled frames; by kidney; and on the first frames."""
    check_reference(reference, labels)
    _check_values(labels, "labels hold")
    if pre_contrast < 0:
        raise KidneyUNLSError("The number of pre-contrast frames cannot be negative.")
    scores = list(score_frames(labels.pixels, reference.pixels, reference.spacing))
    if not scores:
        raise KidneyUNLSError(
            "There is nothing to score: neither the labels nor the reference has a kidney on a "
            "labelled image."
        )
    return {
        **summarise(scores),
        "per_kidney": {
            key: summarise(own)
            for label, key in KEYS.items()
            if (own := [score for score in scores if score.label == label])
        },
        "pre_contrast": {
            "frames": pre_contrast,
            **summarise([score for score in scores if score.frame < pre_contrast]),
        },
    }


def summarise(scores: Sequence[Score]) -> dict[str, Any]:
    summary: dict[str, Any] = {}
    for name in MEASURES:
        values = [getattr(score, name) for score in scores]
        summary[name] = float(np.mean(values)) if values else None
        summary[f"{name}_sd"] = float(np.std(values)) if values else None
    return {**summary, "count": len(scores), "unmatched": sum(score.dice == 0 for score in scores)}


def as_cells(summary: dict[str, Any]) -> list[str]:
    """Dice, IoU and HD95 as mean and standard deviation."""
    return [
        "none"
        if summary[name] is None
        else f"{summary[name]:.{digits}f} +/- {summary[f'{name}_sd']:.{digits}f}"
        for name, digits in zip(MEASURES, (3, 3, 1), strict=True)
    ]


def score_frames(labels: Array, reference: Array, spacing: Array) -> Iterator[Score]:
    """A score for each kidney that either has: in 3D on a wholly labelled frame, else by slice."""
    for frame, (found, truth) in enumerate(zip(labels, reference, strict=True)):
        for part in _labelled_parts(truth != NOT_LABELLED, spacing):
            known = truth[part] != NOT_LABELLED
            for label in KEYS:
                ours, theirs = (found[part] == label) & known, truth[part] == label
                if ours.any() or theirs.any():
                    yield Score(frame, label, dice(ours, theirs), hd95(ours, theirs, spacing))


def hd95(first: Mask, second: Mask, spacing: Array) -> float:
    """The 95th percentile of the distances from each surface to the other, pooled.

    A kidney that only one of them has is as far off as can be: the image's diagonal.
    """
    extended = np.array(first.shape) > 1
    first, second, spacing = first.squeeze(), second.squeeze(), spacing[extended]
    if not (first.any() and second.any()):
        return float(np.linalg.norm(spacing * first.shape))
    box = bounding_box(first | second, 1)
    surfaces = [mask[box] & ~ndimage.binary_erosion(mask[box]) for mask in (first, second)]
    distances = [
        ndimage.distance_transform_edt(~target, spacing)[source]
        for source, target in (surfaces, surfaces[::-1])
    ]
    return float(np.percentile(np.concatenate(distances), 95))


def _labelled_parts(known: Mask, spacing: Array) -> list[tuple[slice, ...]]:
    if known.all():
        return [(slice(None),)]
    # Slices were labelled along the axis on which the fewest of them cover all that is known.
    used = [known.any(axis=tuple({0, 1, 2} - {axis})) for axis in range(3)]
    axis = min(range(3), key=lambda a: (used[a].mean(), known.shape[a] > 1, -spacing[a]))
    return [(*[slice(None)] * axis, slice(n, n + 1)) for n in np.flatnonzero(used[axis])]


def check_reference(reference: Series, images: Series) -> None:
    """Refuse a reference that does not belong to these images, or labels nothing."""
    if images.pixels.shape != reference.pixels.shape:
        ours, theirs = (" x ".join(map(str, one.pixels.shape[::-1])) for one in (images, reference))
        raise KidneyUNLSError(f"The reference has {theirs} voxels, where {ours} are expected.")
    if not images.same_grid(reference):
        raise KidneyUNLSError("The reference lies on a different grid.")
    _check_values(reference, "reference holds")
    if reference.pixels.min() == NOT_LABELLED:
        raise KidneyUNLSError("The reference has no labelled image: it is 255 everywhere.")


def _check_values(labels: Series, subject: str) -> None:
    for frame in labels.pixels:
        if not np.isin(frame[(frame != 0) & (frame != NOT_LABELLED)], list(KEYS)).all():
            raise KidneyUNLSError(f"The {subject} values other than 0, 1, 2, 3 and 255.")
