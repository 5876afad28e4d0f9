"""The `unls` method's evidence: each kidney's own shape, learnt from the whole series."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np
from scipy import ndimage

from ..core.arrays import Array, Mask
from ..core.grid import WorkingGrid
from ..core.labels import TRANSPLANT
from ..core.parallel import in_threads
from ..core.progress import Progress, within
from ..core.segmentation import Kidney, to_bytes
from ..detection import doubts
from ..detection.assignment import Side, assign_sides
from ..detection.candidates import Candidate, find_candidates, size_of, strongest_part, surroundings
from ..detection.subtraction import look_again
from ..motion.tracking import edges, move, track
from ..network.inference import KIDNEY, network_view, run_network
from ..network.model import Model

_LOOKS_PER_SLICE = 16  # in a volume, each slice is shown to the network on about this many frames
_SPARSEST = 6  # and each frame is checked on at least every sixth slice
_IN_PLANE = ndimage.generate_binary_structure(2, 1)[None]
_GIVE_MM = 8.0  # how far a frame's outline may depart from the kidney's own shape


@dataclass(frozen=True, eq=False)
class _Learnt:
    candidate: Candidate
    kidney: Kidney
    signs: doubts.Signs


def learn_kidneys(
    model: Model, frames: Array, grid: WorkingGrid, beta: float, progress: Progress
) -> tuple[list[Kidney], list[str]]:
    """The patient's kidneys, and any doubts about the series as a whole."""
    candidates, scouts, maps = find_candidates(model, frames, grid, within(progress, 0, 0.25))
    if not candidates:
        return [], []
    rows, columns = view = network_view([candidate.box for candidate in candidates], grid)
    probability = np.zeros(frames.shape, np.uint8)
    probability[scouts] = to_bytes(maps)
    seen = _slices_to_look_at(len(frames), candidates, grid)
    seen[scouts] = False
    for index, found in run_network(
        model, frames, seen, within(progress, 0.25, 0.8), view, mirror=True
    ):
        probability[*index, rows, columns] = to_bytes(found[..., KIDNEY])
    seen[scouts] = True

    def learn(candidate: Candidate) -> _Learnt | None:
        box = (slice(None), *candidate.box)
        images, maps, looked = frames[box], probability[box], seen[box[:2]]
        first = _learn(candidate, images, maps, looked, model, grid, beta)
        if first is None or not first.signs.needs_subtraction:
            return first
        maps = look_again(model, frames, grid, first.kidney, maps, looked)
        return _learn(candidate, images, maps, looked, model, grid, beta, subtracted=True)

    progress("Tracking breathing", 0.8)
    learnt = [one for one in in_threads(learn, candidates) if one is not None]
    return _choose(learnt, frames[scouts].mean(axis=0), grid)


def _choose(
    learnt: list[_Learnt], body: Array, grid: WorkingGrid
) -> tuple[list[Kidney], list[str]]:
    """Keep the finds, likeliest first, that are convincing beside those already kept."""
    learnt = sorted(learnt, key=lambda one: -one.signs.rank)
    kept: list[_Learnt] = []
    sides: list[Side] = []
    for one in learnt:
        if not one.signs.is_kidney:
            continue
        trial, _ = assign_sides([other.candidate for other in (*kept, one)], body, grid)
        transplant = one.candidate.transplant if trial[-1].label == TRANSPLANT else None
        if all(side.label for side in trial) and doubts.is_convincing(
            one.signs, transplant, len(kept)
        ):
            kept, sides = [*kept, one], trial
    kidneys = [
        replace(one.kidney, label=side.label or 0, label_doubt=side.doubt)
        for one, side in zip(kept, sides, strict=True)
    ]
    kidneys.sort(key=lambda kidney: kidney.label)
    left_out = [one.signs for one in learnt if one not in kept]
    return kidneys, doubts.about_missing(left_out, kidneys, grid)


def _slices_to_look_at(frames: int, candidates: list[Candidate], grid: WorkingGrid) -> Mask:
    """Which (frame, slice) images the network sees: in a volume, frames take the slices in turn."""
    stride = int(np.clip(frames // _LOOKS_PER_SLICE, 1, min(_SPARSEST, grid.shape[0] // 4 or 1)))
    near = np.zeros(grid.shape[0], bool)
    for candidate in candidates:
        near[candidate.box[0]] = True
    return np.asarray(
        (np.add.outer(np.arange(frames), np.arange(grid.shape[0])) % stride == 0) & near
    )


def _learn(
    candidate: Candidate,
    images: Array,
    stored: Array,
    seen: Mask,
    model: Model,
    grid: WorkingGrid,
    beta: float,
    *,
    subtracted: bool = False,
) -> _Learnt | None:
    """Track a candidate and average its maps. None if nothing of a kidney's size is left."""
    maps = stored / np.float32(255)
    if candidate.territory is not None:
        maps *= candidate.territory
    motion, match = track(edges(images), candidate.reference, candidate.shape, grid)
    own = _own_shape(
        move(maps, -motion), move(seen[..., None, None], -motion), candidate.shape, grid
    )
    if own is None:
        return None
    shape, consensus, looks = own
    near = surroundings(shape > 0.5, grid, _GIVE_MM)
    probability = move(shape[None], motion)
    maps *= move(near[None], motion)
    agreement = _agreement(maps, seen[..., None, None], probability)
    if grid.dimensions == 2:
        # Breathing carries the kidney through a single slice, so its section really changes. Each
        # frame follows its own map as far as that can be trusted. A volume holds the same shape.
        trust = np.clip((agreement - 0.8) / 0.15, 0, 1).astype(np.float32)
        probability += trust[:, None, None, None] * (maps - probability)

    prior = (looks * shape + beta) / (looks + 2 * beta)  # eq. 9, over this patient's frames
    signs = doubts.read_signs(shape, consensus, agreement, images, motion, model, grid)
    doubt = doubts.UNSURE if subtracted else signs.outline_doubt
    kidney = Kidney(
        label=0,
        box=candidate.box,
        probability=to_bytes(probability),
        prior=to_bytes(prior[None]),
        motion=motion,
        frame_doubts=doubts.about_frames(agreement, match),
        outline_doubt=doubt if candidate.territory is None else doubts.FUSED,
    )
    return _Learnt(candidate, kidney, signs)


def _own_shape(
    aligned: Array, looked: Array, seed: Array, grid: WorkingGrid
) -> tuple[Array, float, float] | None:
    """The kidney's shape, how sure the network is of it, and how many clear frames it rests on."""
    # Clear frames are those on which the network is sure, and agrees with the other sure ones.
    seed = seed * (seed > 0.5 * seed.max())
    sureness = (aligned * seed).sum(axis=(1, 2, 3)) / ((looked * seed).sum(axis=(1, 2, 3)) + 1e-6)
    shape = _without_sheets(_average(aligned, looked, sureness**2), grid)
    body = strongest_part(shape * seed, shape > 0.5 * min(np.average(shape, weights=seed) + 0.2, 1))
    if size_of(body, grid) < 1:
        return None
    aligned = aligned * (near := surroundings(body, grid, _GIVE_MM))
    clarity = (sureness * _agreement(aligned, looked, shape * near) ** 2) ** 2
    shape = _without_sheets(_average(aligned, looked, clarity), grid)
    consensus = (shape + _average(aligned, looked, np.ones(len(aligned))))[body].mean() / 2

    # The outline lies at half the kidney's own level, so that doubt does not shrink it.
    shape = np.minimum(shape / max(np.percentile(shape[body], 75), 0.5), 1)
    body = strongest_part(shape * body, shape > 0.5)
    if size_of(body, grid) < 1:
        return None
    # The whole kidney includes its sinus, and nothing that only lies near it.
    shape *= np.maximum(surroundings(body, grid, 2), shape < 0.3)
    shape[ndimage.binary_fill_holes(body, _IN_PLANE) & ~body] = 1
    return shape, float(consensus), float(clarity.sum() / clarity.max())


def _without_sheets(shape: Array, grid: WorkingGrid) -> Array:
    """Drop what one slice shows far from anything on the two beside it. The outer slices stay."""
    beside = shape.copy()
    beside[1:-1] = np.maximum(shape[:-2], shape[2:])
    reach = grid.voxels(_GIVE_MM + grid.spacing[0] / 2) * (0, 1, 1)
    return np.minimum(shape, ndimage.maximum_filter(beside, 2 * reach + 1))


def _average(aligned: Array, looked: Array, weights: Array) -> Array:
    weights = weights.astype(np.float32)
    return np.asarray(np.tensordot(weights, aligned, 1) / (np.tensordot(weights, looked, 1) + 1e-6))


def _agreement(maps: Array, looked: Array, shape: Array) -> Array:
    """Each frame's soft Dice with the shape, over the slices that the network saw."""
    expected = (shape * looked).astype(np.float32)
    overlap = 2 * np.einsum("tijk,tijk->t", maps, expected)
    total = sum(np.einsum("tijk,tijk->t", part, part) for part in (maps, expected))
    return np.asarray((overlap + 1e-3) / (total + 1e-3))
