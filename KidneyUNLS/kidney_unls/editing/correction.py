"""Correct outline: the user's word on one frame is kept exactly, and spreads to the others.

Each function returns a new Segmentation and leaves the old one as it was, which is the undo.
None of them runs the network.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy import ndimage

from ..core.arrays import Array, Mask, bounding_box, enclosing, reframe
from ..core.errors import KidneyUNLSError
from ..core.grid import WorkingGrid
from ..core.labels import LEFT, NAMES, RIGHT
from ..core.segmentation import Edit, Kidney, Segmentation, to_bytes
from ..core.series import Series
from ..motion.tracking import move, outline_shift
from ..pipeline import settle
from .contour import contour_section
from .missed_kidney import follow_missed_kidney

_MARGIN_MM = 10.0
_CERTAINTY = 0.98  # the prior's probability inside an outline that the user drew


def correct(series: Series, result: Segmentation, frame: int, labels: Array) -> Segmentation:
    """Take `labels` (k, j, i) as the truth on `frame`.

    They may change an outline, add a kidney, leave a false one out, or change a label.
    """
    evidence = result.evidence
    _check(series, result, frame)
    if labels.shape != evidence.shape[1:] or not np.isin(labels[labels != 0], list(NAMES)).all():
        raise KidneyUNLSError(
            "A correction is one frame of the series' size, holding 0, 1, 2 or 3."
        )
    grid = evidence.grid
    before = _claims(result.labels[frame], evidence.kidneys, frame, grid)
    after = _claims(labels, evidence.kidneys, frame, grid)

    # A kidney that does not show on this frame is not removed by being absent from it.
    shown = {owner for owner, _ in (*before, *after)}
    kidneys = [kidney for kidney in evidence.kidneys if kidney not in shown]
    added = False
    for (owner, label), mask in after.items():
        if owner is None:
            kidneys.append(follow_missed_kidney(series, grid, frame, mask, label))
            added = True
            continue
        kidney = owner
        if not np.array_equal(mask, before.get((owner, owner.label), False)):
            kidney = _reshape(owner, frame, mask, grid, spread=evidence.settings.method == "unls")
        kidneys.append(kidney if label == owner.label else _labelled(kidney, label))
    return _resettle(result, kidneys, clear_series_doubts=added)


def correct_outline(
    series: Series, result: Segmentation, frame: int, points: Array, label: int
) -> Segmentation:
    """Make a closed curve of RAS points (n, 3) the outline of `label` on the slice it lies on."""
    _check(series, result, frame)
    _check_label(label)
    inside, box = contour_section(points, series.affine, series.pixels.shape)
    if not inside.any():
        raise KidneyUNLSError("The outline encloses no pixel of the series.")
    labels = result.labels[frame].copy()
    section = labels[box]
    section[section == label] = 0
    section[inside] = label
    return correct(series, result, frame, labels)


def remove_kidney(result: Segmentation, label: int) -> Segmentation:
    """Take a false kidney out of every frame."""
    _check_present(result, label)
    return _resettle(
        result, [kidney for kidney in result.evidence.kidneys if kidney.label != label]
    )


def relabel(result: Segmentation, label: int, new_label: int) -> Segmentation:
    """Change or confirm a kidney's label. Right and left change places if both are there."""
    _check_present(result, label)
    _check_label(new_label)
    changes = {label: new_label}
    if {label, new_label} == {RIGHT, LEFT}:
        changes[new_label] = label
    kidneys = [
        _labelled(kidney, changes[kidney.label]) if kidney.label in changes else kidney
        for kidney in result.evidence.kidneys
    ]
    if label != new_label and new_label in {RIGHT, LEFT} - set(changes) and _has(result, new_label):
        raise KidneyUNLSError(f"There is a {NAMES[new_label].lower()} already. Change it first.")
    return _resettle(result, kidneys)


def _resettle(
    result: Segmentation, kidneys: list[Kidney], *, clear_series_doubts: bool = False
) -> Segmentation:
    doubts = () if clear_series_doubts else result.evidence.series_doubts
    kidneys.sort(key=lambda kidney: kidney.label)
    return settle(
        replace(result.evidence, kidneys=tuple(kidneys), series_doubts=doubts, corrected=True)
    )


def _claims(
    labels: Array, kidneys: Sequence[Kidney], frame: int, grid: WorkingGrid
) -> dict[tuple[Kidney | None, int], Mask]:
    """The frame's voxels, by the kidney that they lie on (None for a new one) and their label."""
    one = slice(frame, frame + 1)
    places = {kidney: kidney.force_on(one)[0] > 0 for kidney in kidneys}
    claims: dict[tuple[Kidney | None, int], Mask] = {}
    for label in NAMES:
        if not (drawn := labels == label).any():
            continue
        box = bounding_box(drawn)
        parts, count = ndimage.label(drawn[box], np.ones((3, 3, 3)))
        stray = np.zeros_like(drawn)
        for number in range(1, count + 1):
            part = np.zeros_like(drawn)
            part[box] = parts == number
            small = grid.shrink(part)
            overlaps = {kidney: small[kidney.box][place].sum() for kidney, place in places.items()}
            if sum(overlaps.values()) > 0.05 * small.sum():
                owner = max(
                    overlaps, key=lambda k: (k.label == label and overlaps[k] > 0, overlaps[k])
                )
                claims[owner, label] = claims.get((owner, label), False) | part
            else:
                stray |= part
        if stray.any():  # a piece drawn apart belongs to the kidney that has its label
            key = next((key for key in claims if key[1] == label), (None, label))
            claims[key] = claims.get(key, False) | stray
    return claims


def _reshape(kidney: Kidney, frame: int, mask: Mask, grid: WorkingGrid, *, spread: bool) -> Kidney:
    """The kidney with `mask` as its outline on `frame` and, if `spread`, as its prior."""
    edits = {**kidney.edits, frame: Edit.of(mask, grid)}
    if not spread:
        return replace(kidney, edits=edits)
    drawn = grid.shrink(mask)
    sway = grid.voxels(_MARGIN_MM) + np.ceil(np.ptp(kidney.motion, axis=0)).astype(int)
    box = enclosing([kidney.box, bounding_box(drawn > 0, sway)])
    old_prior = reframe(kidney.prior[0] / np.float32(255), kidney.box, box)
    drawn = drawn[box]

    # If the whole outline was moved, this frame was tracked wrongly and the shape was right.
    motion = kidney.motion.copy()
    shift = outline_shift(drawn, old_prior, grid)
    stay, go = (
        np.abs(move(old_prior[None], s[None])[0] - drawn).sum() for s in (motion[frame], shift)
    )
    if go < 0.6 * stay:
        motion[frame] = shift
    prior = move(0.5 + (drawn - 0.5)[None] * (2 * _CERTAINTY - 1), -motion[frame][None])

    # A frame keeps its own departure from the prior only where the user left the prior alone.
    every = slice(None)
    departure = reframe(kidney.probability_on(every) - kidney.prior_on(every), kidney.box, box)
    changed = ndimage.maximum_filter(np.abs(prior - old_prior)[0] > 0.45, 2 * grid.voxels(4) + 1)
    departure *= 1 - move(changed[None], motion)
    departure[frame] = 0
    return replace(
        kidney,
        box=box,
        probability=to_bytes(move(prior, motion) + departure),
        prior=to_bytes(prior),
        motion=motion,
        outline_doubt=None,
        edits=edits,
    )


def _labelled(kidney: Kidney, label: int) -> Kidney:
    return replace(kidney, label=label, label_doubt=None)


def _has(result: Segmentation, label: int) -> bool:
    return any(kidney.label == label for kidney in result.evidence.kidneys)


def _check(series: Series, result: Segmentation, frame: int) -> None:
    result.check_belongs_to(series)
    if not 0 <= frame < series.frames:
        raise KidneyUNLSError(f"There is no frame {frame}; they run from 0 to {series.frames - 1}.")


def _check_label(label: int) -> None:
    if label not in NAMES:
        raise KidneyUNLSError("A label is 1 (right kidney), 2 (left) or 3 (transplant).")


def _check_present(result: Segmentation, label: int) -> None:
    _check_label(label)
    if not _has(result, label):
        raise KidneyUNLSError(f"This result has no {NAMES[label].lower()}.")
