"""What is measured of a candidate, for the classifier. Each feature is about 0 to 3 in size."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ..core.arrays import Array, Mask, dice
from ..core.grid import WorkingGrid
from ..motion.tracking import move
from ..network.images import WorkingImages
from ..network.model import Model
from ..prior.patient import LearntCandidate
from .odds import log_odds

_CURVE_FRAMES = 24  # enough to hold the baseline and the peak
_KIDNEY_MM = 60.0  # the unit of length: about a kidney's diameter


@dataclass(frozen=True, kw_only=True)
class Features:
    kidney: dict[str, float]  # what tells a kidney from the rest, and a good outline from a poor
    graft: dict[str, float]  # what tells a graft from a native kidney
    right: dict[str, float]  # what tells right from left; mirroring changes their signs
    centre: Array  # RAS, in kidney diameters


def measure_features(learnt: LearntCandidate, images: WorkingImages, model: Model) -> Features:
    grid, candidate, body = images.grid, learnt.candidate, learnt.template > 0.5
    volume, series = float(grid.dimensions == 3), float(len(images.frames) > 1)
    sureness = _logit(learnt.consensus)
    size = float(
        np.log((body.sum() * np.prod(grid.solver_spacing)) ** (1 / grid.dimensions) / _KIDNEY_MM)
    )
    typical = model.priors[grid.dimensions].on_grid(body, grid) > 0.5
    centre = grid.position(learnt.kidney.centre)
    grafted = _logit(candidate.grafted)
    # The midline lies towards lower x from a right kidney.
    rightward = float(-grid.directions[2, 0] * _logit(candidate.midline_onward))
    return Features(
        kidney={
            "constant": 1.0,
            "volume": volume,
            "series": series,
            "sureness": sureness,
            "crossing slices": _crossing(learnt.crossing, grid),
            "agreement": series * _logit(float(np.median(learnt.agreement))),
            "likeness": _logit(dice(body, typical)),
            "size": size,
            "size in a volume": volume * size,
            "enhancement": series
            * _enhancement(body, images.frames[:, *candidate.box], learnt.kidney.motion),
            # These offset the terms below, or a firm opinion on its label would make it a kidney.
            "leaning to graft": float(np.logaddexp(0, grafted)),
            "leaning to a side": abs(rightward),
        },
        graft={"constant": 1.0, "opinion": grafted, "size": size},
        right={
            "opinion": rightward,
            "beside the body's middle": float(np.tanh((centre - _middle(images))[0] / _KIDNEY_MM)),
        },
        centre=centre / _KIDNEY_MM,
    )


def _logit(probability: float) -> float:
    return float(log_odds(probability))


def _crossing(probability: float | None, grid: WorkingGrid) -> float:
    """A hip or a loop of bowel resembles a kidney in one plane only. A thin slab tells little."""
    depth = min(grid.shape[0] * grid.spacing[0] / (2 * _KIDNEY_MM), 1)
    return 0.0 if probability is None else float(depth * _logit(probability))


def _enhancement(body: Mask, frames: Array, motion: Array) -> float:
    some = slice(None, None, len(frames) // _CURVE_FRAMES + 1)
    curve = np.maximum(move(frames[some], -motion[some])[:, body].mean(axis=1), 0)
    return float(np.tanh(np.ptp(curve) / (curve.min() + 0.05)))


def _middle(images: WorkingImages) -> Array:
    """Of the tissue in view. The scanner's x = 0 is often not the midline."""
    return images.grid.centroid(np.sqrt(np.maximum(images.frames[len(images.frames) // 2], 0)))
