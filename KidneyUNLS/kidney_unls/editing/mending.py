"""Finds the region that a click is about, and adds it to a kidney or takes it out."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
from scipy import ndimage

from ..core.arrays import Array, Mask
from ..core.masks import strongest_part
from ..core.prompts import Click
from .held_still import HeldStill
from .slices import SHARP

# Lengths are those on a kidney of an adult's size.
_THIN_MM = 2.0  # a difference no deeper than this is jitter, and not what a click is about
_SEAM_MM = 6.0  # the new outline is taken this far around what differs, so that it joins the old
_CLICK_MM = 4.0  # a ball that the level set does not smooth away
_NEAR_MM = 12.0  # this near the click, the new outline is always taken


def obeys(still: HeldStill, probability: Array, click: Click) -> bool:
    return bool(probability[still.voxel(click)] > 0.5) == click.include


def mended(still: HeldStill, probability: Array, click: Click) -> tuple[Array, Mask]:
    """The probability once the click is obeyed, and the region that it changed.

    An include click only adds, and an exclude click only removes.
    """
    spacing, inside = still.area.spacing, probability > 0.5
    distance = _distance_to(still.voxel(click), inside.shape, spacing)
    proposed = _proposal(still, probability, click, distance)

    differing = ((proposed > 0.5) == click.include) & (inside != click.include)
    cores, _ = ndimage.label(ndimage.binary_erosion(differing, _ball(_THIN_MM, still)))
    near = distance < _NEAR_MM
    reached = np.isin(cores, cores[near & (cores > 0)])
    region = near | ndimage.maximum_filter(reached, _ball(_SEAM_MM, still).shape)

    toward = np.maximum if click.include else np.minimum
    changed = np.where(region, toward(probability, proposed), probability)
    if abs(changed[still.voxel(click)] - click.include) > 0.25:  # too unsure for the level set
        changed[distance < _CLICK_MM] = click.include
    changed = still.tidied(changed)
    return changed, region | ((changed > 0.5) != inside)


def _proposal(still: HeldStill, probability: Array, click: Click, distance: Array) -> Array:
    """The network's outline with the click: on its slice, and then around what that changed."""
    voxel, inside = still.voxel(click), probability > 0.5
    sizes = [inside.take(at, axis).sum() for axis, at in enumerate(voxel)]
    axis = SHARP if sizes[SHARP] else int(np.argmax(sizes))
    slices, number = still.slices(axis), voxel[axis]
    guide: Array = slices.view(inside)[number] if max(sizes) else slices.view(inside).max(axis=0)
    found = slices.redrawn(number, guide)
    if still.area.working.dimensions == 2:
        return slices.volume(number, found)
    differing = ((found > 0.5) == click.include) & (guide != click.include)
    clicked = strongest_part(np.exp(-slices.view(distance)[number] / _CLICK_MM), differing)
    piece = slices.extended(number, clicked) | (distance < _CLICK_MM)
    return still.reworked(probability, piece, include=click.include)


def _distance_to(voxel: Sequence[int], shape: Sequence[int], spacing: Array) -> Array:
    places = zip(np.indices(shape, sparse=True), voxel, spacing, strict=True)
    return np.asarray(np.sqrt(sum(((index - at) * size) ** 2 for index, at, size in places)))


def _ball(radius_mm: float, still: HeldStill) -> Mask:
    """In whole voxels."""
    reach = np.rint(radius_mm / still.area.spacing).astype(int) * (np.array(still.area.shape) > 1)
    return _distance_to(reach.tolist(), (2 * reach + 1).tolist(), 1 / np.maximum(reach, 1)) <= 1
