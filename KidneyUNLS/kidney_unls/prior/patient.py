"""The `unls` method's evidence: each kidney's own shape, learnt from the whole series."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy import ndimage

from ..core.arrays import Array, soft_dice
from ..core.flags import Flag
from ..core.grid import WorkingGrid
from ..core.masks import holes_in_slices, strongest_part
from ..core.parallel import in_threads
from ..core.segmentation import Kidney, to_bytes
from ..detection.candidates import Candidate, size_of, surroundings
from ..detection.crossing import checked_across
from ..detection.maps import ProbabilityMaps
from ..motion.tracking import KidneyTrack, move

_GIVE_MM = 8.0  # how far a frame's outline may depart from the kidney's own template
_SAME_DEPTH_VOXELS = 0.7  # frames whose shifts differ by less cut much the same section
_TRUSTED = (0.8, 0.95)  # a frame's map counts from not at all to fully, by its soft Dice
_SOFT_EDGE_MM = 2.0  # the template fades out within this
_LIFT = 4.0  # one frame may raise a probability so many times, and so cannot add a part alone
_PART_MM = 4.5  # a difference deeper than this is a part, and not a doubtful border
_SURE = (0.9, 0.96)  # of the living part; around a fainter kidney, doubt is only doubt
_LARGE_PART = 0.1  # of the kidney: too much to take on one frame's word
_FAINT = 0.3  # a probability too low to move the outline
_DISAGREES = 0.85  # a frame's soft Dice with the template


@dataclass(frozen=True, eq=False)
class LearntCandidate:
    candidate: Candidate
    kidney: Kidney  # not yet labelled
    template: Array  # its shape on the reference frame, within its box
    consensus: float  # the network's mean probability inside it, over all frames
    agreement: Array  # each map's soft Dice with the template
    crossing: float | None  # in a volume, the mean probability inside it on crossing slices


class _Template(NamedTuple):
    template: Array
    level: float  # the network's probability that is 1 in it
    consensus: float
    looks: float  # how many frames are clear
    regained: float  # the share of it that only the map from before contrast holds


def learn_priors(
    tracks: Mapping[Candidate, KidneyTrack], maps: ProbabilityMaps, grid: WorkingGrid, beta: float
) -> list[LearntCandidate]:
    """Each candidate's own prior. Those of which no kidney is left are dropped."""
    learnt = in_threads(lambda one: _learn(one, tracks[one], maps, grid, beta), tracks)
    return [one for one in learnt if one is not None]


def _learn(
    candidate: Candidate,
    track: KidneyTrack,
    inferred: ProbabilityMaps,
    grid: WorkingGrid,
    beta: float,
) -> LearntCandidate | None:
    """Average a candidate's aligned maps."""
    seen = inferred.seen[:, candidate.box[0]]
    maps = inferred.probability[:, *candidate.box] / np.float32(255)
    if candidate.territory is not None:
        maps *= candidate.territory
    shifts = track.motion[inferred.numbers]
    aligned, looked = move(maps, -shifts), move(seen[..., None, None], -shifts)
    crossing, unenhanced = (
        None if one is None else one.aligned(candidate.box, track)
        for one in (inferred.crossing, inferred.unenhanced)
    )
    own = _own_template(aligned, looked, crossing, unenhanced, candidate.template, grid)
    if own is None:
        return None
    template = own.template
    across = None if crossing is None else float(crossing[template > 0.5].mean())

    # Slices beyond the kidney's ends say nothing of whether a frame fits it.
    near = surroundings(template > 0.5, grid, _GIVE_MM * np.array([0, 1, 1]))
    maps = np.minimum(maps / own.level, 1) * move(near[None], shifts)
    expected = move(template[None], shifts)
    agreement = _agreement(maps, seen[..., None, None], expected)
    probability = template[None]  # a volume holds the same shape throughout
    if grid.dimensions == 2:
        trust = np.interp(agreement, _TRUSTED, (0, 1)).astype(np.float32)
        departures = trust[:, None, None, None] * (maps - expected)
        probability = move(probability, track.motion) + _on_every_frame(
            departures, inferred.numbers, track.motion
        )
    prior = (own.looks * template + beta) / (own.looks + 2 * beta)  # eq. 9, over the frames

    disputed = inferred.numbers[agreement < _DISAGREES].tolist()
    doubts = {
        Flag.DIVIDED: candidate.territory is not None,
        Flag.UNENHANCED_PART: own.regained > _LARGE_PART,
    }
    kidney = Kidney(
        label=0,
        box=candidate.box,
        probability=to_bytes(probability),
        prior=to_bytes(prior[None]),
        motion=track.motion,
        flags=tuple(flag for flag, raised in doubts.items() if raised),
        frame_flags=dict.fromkeys(disputed, Flag.FRAME_DISAGREES) | track.flags,
    )
    return LearntCandidate(candidate, kidney, template, own.consensus, agreement, across)


def _on_every_frame(departures: Array, numbers: Array, motion: Array) -> Array:
    """How each frame departs from the template, given how those that have a map do.

    Breathing carries the kidney through a single slice, so its section really changes. A frame
    without a map takes after those at the same depth of breathing.
    """
    apart = ((motion[:, None] - motion[numbers]) ** 2).sum(axis=-1) / (2 * _SAME_DEPTH_VOXELS**2)
    weights = np.exp(-np.minimum(apart, 30)).astype(np.float32)
    weights /= np.maximum(weights.sum(axis=1, keepdims=True), 1)
    every = move(np.tensordot(weights, move(departures, -motion[numbers]), 1), motion)
    every[numbers] = departures
    return every


def _own_template(
    aligned: Array,
    looked: Array,
    crossing: Array | None,
    unenhanced: Array | None,
    seed: Array,
    grid: WorkingGrid,
) -> _Template | None:
    # Clear frames are those on which the network is sure, and agrees with the other sure ones.
    seed = seed * (seed > 0.5 * seed.max())
    sureness = (aligned * seed).sum(axis=(1, 2, 3)) / ((looked * seed).sum(axis=(1, 2, 3)) + 1e-6)
    template = _with_dead_parts(_average(aligned, looked, sureness**2), unenhanced, grid)
    template = _without_sheets(template, grid)
    body = strongest_part(
        template * seed, template > 0.5 * min(np.average(template, weights=seed) + 0.2, 1)
    )
    if size_of(body, grid) < 1:
        return None
    aligned = aligned * (near := surroundings(body, grid, _GIVE_MM))
    clarity = (sureness * _agreement(aligned, looked, template * near) ** 2) ** 2
    template = _without_sheets(_average(aligned, looked, clarity), grid)
    consensus = (template + _average(aligned, looked, np.ones(len(aligned)))) / 2

    living = template > 0.5
    template = _without_sheets(_with_dead_parts(template, unenhanced, grid), grid) * near
    regained = float(((template > 0.5) & ~living).sum() / body.sum())
    if crossing is not None:
        template = checked_across(template, crossing * near, grid.spacing)
    # The outline lies at half the kidney's own level, so that doubt does not shrink it.
    level = max(float(np.percentile(template[body], 75)), 0.5)
    template = np.minimum(template / level, 1)
    body = strongest_part(template * body, template > 0.5)
    if size_of(body, grid) < 1:
        return None
    # The whole kidney includes its sinus, and nothing that only lies near it.
    template *= np.maximum(surroundings(body, grid, _SOFT_EDGE_MM), template < _FAINT)
    template[holes_in_slices(body)] = 1
    looks = float(clarity.sum() / clarity.max())
    return _Template(template, level, float(consensus[body].mean()), looks, regained)


def _with_dead_parts(template: Array, unenhanced: Array | None, grid: WorkingGrid) -> Array:
    """The network doubts what never enhances. Its map from before contrast may settle that doubt."""
    if unenhanced is None or not (inside := template > 0.5).any():
        return template
    # Such a map is less sure throughout, so each slice counts as sure as it is of the rest.
    total, count = (np.sum(one, (1, 2), keepdims=True) + 1 for one in (unenhanced * inside, inside))
    relative = np.minimum(unenhanced / np.maximum(total / count, _FAINT), 1).astype(np.float32)
    gain = np.maximum(np.minimum(relative, _LIFT * template) - template, 0)
    gain *= float(np.interp(np.median(template[inside]), _SURE, (0, 1)))
    size = 2 * grid.voxels(_PART_MM) + 1
    parts = ndimage.maximum_filter(ndimage.minimum_filter(gain, size), size + 2)
    return np.asarray(template + np.minimum(gain, parts))


def _without_sheets(template: Array, grid: WorkingGrid) -> Array:
    """Drop what one slice shows far from anything on the two beside it. The outer slices stay."""
    beside = template.copy()
    beside[1:-1] = np.maximum(template[:-2], template[2:])
    reach = grid.voxels(_GIVE_MM + grid.spacing[0] / 2) * (0, 1, 1)
    return np.minimum(template, ndimage.maximum_filter(beside, 2 * reach + 1))


def _average(aligned: Array, looked: Array, weights: Array) -> Array:
    weights = weights.astype(np.float32)
    return np.asarray(np.tensordot(weights, aligned, 1) / (np.tensordot(weights, looked, 1) + 1e-6))


def _agreement(maps: Array, looked: Array, template: Array) -> Array:
    """Each frame's soft Dice with the template, over the slices that the network saw."""
    return soft_dice(maps, (template * looked).astype(np.float32))
