"""The `unls` method's evidence: each kidney's own shape, learnt from the whole series."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from ..core.arrays import Array, Mask
from ..core.flags import Flag
from ..core.grid import WorkingGrid
from ..core.masks import strongest_part
from ..core.parallel import in_threads
from ..core.segmentation import Kidney, to_bytes
from ..detection.candidates import Candidate, size_of, surroundings
from ..detection.features import Features, measure_features
from ..detection.maps import ProbabilityMaps
from ..detection.subtraction import look_again
from ..motion.tracking import KidneyTrack, move
from ..network.model import Model

_IN_PLANE = ndimage.generate_binary_structure(2, 1)[None]
_GIVE_MM = 8.0  # how far a frame's outline may depart from the kidney's own template
_DISAGREES = 0.85  # a frame's soft Dice with the template


@dataclass(frozen=True, eq=False)
class LearntCandidate:
    candidate: Candidate
    kidney: Kidney  # not yet labelled
    features: Features


def learn_priors(
    tracks: Mapping[Candidate, KidneyTrack],
    maps: ProbabilityMaps,
    model: Model,
    frames: Array,
    grid: WorkingGrid,
    beta: float,
) -> list[LearntCandidate]:
    """Each candidate's own prior and features. Those with nothing of a kidney's size are dropped."""

    def learn(candidate: Candidate) -> LearntCandidate | None:
        box, track = (slice(None), *candidate.box), tracks[candidate]
        images, own, seen = frames[box], maps.probability[box], maps.seen[box[:2]]
        first = _learn(candidate, track, images, own, seen, model, grid, beta)
        if first is None or not first.features.needs_subtraction:
            return first
        own = look_again(model, frames, grid, first.kidney, own, seen)
        return _learn(candidate, track, images, own, seen, model, grid, beta, subtracted=True)

    return [one for one in in_threads(learn, tracks) if one is not None]


def _learn(
    candidate: Candidate,
    track: KidneyTrack,
    images: Array,
    stored: Array,
    seen: Mask,
    model: Model,
    grid: WorkingGrid,
    beta: float,
    *,
    subtracted: bool = False,
) -> LearntCandidate | None:
    """Average a candidate's aligned maps."""
    maps = stored / np.float32(255)
    if candidate.territory is not None:
        maps *= candidate.territory
    motion = track.motion
    own = _own_template(
        move(maps, -motion), move(seen[..., None, None], -motion), candidate.template, grid
    )
    if own is None:
        return None
    template, consensus, looks = own
    near = surroundings(template > 0.5, grid, _GIVE_MM)
    probability = move(template[None], motion)
    maps *= move(near[None], motion)
    agreement = _agreement(maps, seen[..., None, None], probability)
    if grid.dimensions == 2:
        # Breathing carries the kidney through a single slice, so its section really changes. Each
        # frame follows its own map as far as that can be trusted. A volume holds the same shape.
        trust = np.clip((agreement - 0.8) / 0.15, 0, 1).astype(np.float32)
        probability += trust[:, None, None, None] * (maps - probability)

    prior = (looks * template + beta) / (looks + 2 * beta)  # eq. 9, over this patient's frames
    features = measure_features(template, consensus, agreement, images, motion, model, grid)
    flag = Flag.UNSURE if subtracted else features.flag
    if candidate.territory is not None:
        flag = Flag.DIVIDED
    disputed = np.flatnonzero(agreement < _DISAGREES).tolist()
    kidney = Kidney(
        label=0,
        box=candidate.box,
        probability=to_bytes(probability if grid.dimensions == 2 else template[None]),
        prior=to_bytes(prior[None]),
        motion=motion,
        flags=(flag,) if flag else (),
        frame_flags=dict.fromkeys(disputed, Flag.FRAME_DISAGREES) | track.flags,
    )
    return LearntCandidate(candidate, kidney, features)


def _own_template(
    aligned: Array, looked: Array, seed: Array, grid: WorkingGrid
) -> tuple[Array, float, float] | None:
    """The kidney's template, how sure the network is of it, and how many clear frames it rests on."""
    # Clear frames are those on which the network is sure, and agrees with the other sure ones.
    seed = seed * (seed > 0.5 * seed.max())
    sureness = (aligned * seed).sum(axis=(1, 2, 3)) / ((looked * seed).sum(axis=(1, 2, 3)) + 1e-6)
    template = _without_sheets(_average(aligned, looked, sureness**2), grid)
    body = strongest_part(
        template * seed, template > 0.5 * min(np.average(template, weights=seed) + 0.2, 1)
    )
    if size_of(body, grid) < 1:
        return None
    aligned = aligned * (near := surroundings(body, grid, _GIVE_MM))
    clarity = (sureness * _agreement(aligned, looked, template * near) ** 2) ** 2
    template = _without_sheets(_average(aligned, looked, clarity), grid)
    consensus = (template + _average(aligned, looked, np.ones(len(aligned))))[body].mean() / 2

    # The outline lies at half the kidney's own level, so that doubt does not shrink it.
    template = np.minimum(template / max(np.percentile(template[body], 75), 0.5), 1)
    body = strongest_part(template * body, template > 0.5)
    if size_of(body, grid) < 1:
        return None
    # The whole kidney includes its sinus, and nothing that only lies near it.
    template *= np.maximum(surroundings(body, grid, 2), template < 0.3)
    template[ndimage.binary_fill_holes(body, _IN_PLANE) & ~body] = 1
    return template, float(consensus), float(clarity.sum() / clarity.max())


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
    expected = (template * looked).astype(np.float32)
    overlap = 2 * np.einsum("tijk,tijk->t", maps, expected)
    total = sum(np.einsum("tijk,tijk->t", part, part) for part in (maps, expected))
    return np.asarray((overlap + 1e-3) / (total + 1e-3))
