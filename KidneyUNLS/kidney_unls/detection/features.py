"""The features by which a candidate counts as a kidney, and the flags that they raise."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ..core.arrays import Array, blur, dice
from ..core.flags import Flag
from ..core.grid import WorkingGrid
from ..core.labels import RIGHT, TRANSPLANT
from ..core.segmentation import Kidney
from ..motion.tracking import move
from ..network.model import Model
from .candidates import size_of

_WIDEST_MM = 135.0  # from right to left; one kidney, even lying across, is narrower
_CURVE_FRAMES = 24
_CONVINCING = 0.75
_SMALLEST_GRAFT = 7.5  # 60 mL
_SURE = {2: 0.83, 3: 0.79}  # by dimensions: more of a solid lies near its soft edge
_NOISIEST = 0.13  # of the tissue's signal; the simulator that taught the network stays below
_BETWEEN_KIDNEYS_MM = 130.0


@dataclass(frozen=True)
class Features:
    """What speaks for a candidate being a kidney."""

    consensus: float  # the network's mean probability inside it, over all frames
    agreement: float  # the median frame's Dice with its template
    likeness: float  # its Dice with the population's prior
    enhancement: float | None  # its rise over its baseline; None with too few frames to tell
    size: float  # in smallest kidneys
    width_mm: float
    dimensions: int

    @property
    def score(self) -> float:
        score = self.consensus - max(0.85 - self.likeness, 0)
        if self.enhancement is not None:
            score += float(np.interp(self.enhancement, (0.1, 0.5), (-0.06, 0.06)))
        return score

    @property
    def rank(self) -> float:
        return self.score + 0.05 * float(np.log(self.size))

    @property
    def is_kidney(self) -> bool:
        still = (
            self.enhancement is not None and self.enhancement < 0.15
        )  # as most false candidates are
        return self.score > 0.62 and not (still and self.consensus < _CONVINCING)

    @property
    def needs_subtraction(self) -> bool:
        return (self.enhancement or 0) > 0.35 and 0.4 < self.consensus < _CONVINCING

    @property
    def flag(self) -> Flag | None:
        if self.width_mm > _WIDEST_MM:
            return Flag.TOO_WIDE
        if self.likeness < 0.8:
            return Flag.UNUSUAL_SHAPE
        if self.consensus < _SURE[self.dimensions] or self.agreement < 0.9:
            return Flag.UNSURE
        return None


def measure_features(
    template: Array,
    consensus: float,
    agreement: Array,
    images: Array,
    motion: Array,
    model: Model,
    grid: WorkingGrid,
) -> Features:
    body = template > 0.5
    own = body[0] if grid.dimensions == 2 else body
    typical = model.priors[grid.dimensions].registered_to(own, grid.solver_spacing) > 0.5
    return Features(
        consensus=consensus,
        agreement=float(np.median(agreement)),
        likeness=dice(own, typical),
        enhancement=_enhancement(body, images, motion),
        size=size_of(body, grid),
        dimensions=grid.dimensions,
        width_mm=float(np.ptp(grid.position(np.argwhere(body))[:, 0])),
    )


def is_convincing(features: Features, transplant: float | None, others: int) -> bool:
    """A volume shows so much that something in it often resembles a kidney.

    So there, a candidate must be a surer one, and a transplant must be of a donor's size.
    `transplant` is the network's probability of that, or None if the candidate would be labelled native.
    `others` counts the kidneys already kept.
    """
    if features.dimensions == 2:
        return transplant is None or not others or features.score > _CONVINCING
    if transplant is None:
        return features.score > _CONVINCING - 0.05 * bool(others)
    if others == 2 and transplant < _CONVINCING:  # most patients have no third kidney
        return False
    return features.score > _CONVINCING and features.size > _SMALLEST_GRAFT


def flag_images(frames: Array) -> list[Flag]:
    """Flags that hold whatever is found, and also if nothing is."""
    some = frames[:: len(frames) // 4 + 1, frames.shape[1] // 2]
    smooth = blur(some, 1.0)
    tissue = smooth > smooth.mean() / 2
    if tissue.any() and np.median(np.abs(some - smooth)[tissue]) > _NOISIEST * np.median(
        smooth[tissue]
    ):
        return [Flag.NOISY]
    return []


def flag_missing(left_out: list[Features], kidneys: list[Kidney], grid: WorkingGrid) -> list[Flag]:
    """The more kidneys were found, the more it takes for another candidate to be worth a look."""
    score, size = {0: (0.55, 1), 1: (0.55, 5)}.get(len(kidneys), (_CONVINCING, _SMALLEST_GRAFT))
    if any(features.score > score and features.size > size for features in left_out):
        return [Flag.LEFT_OUT]
    natives = [kidney for kidney in kidneys if kidney.label != TRANSPLANT]
    if len(natives) == 1:
        (lone,) = natives
        middle = np.array([(part.start + part.stop - 1) / 2 for part in lone.box])
        towards_left = -grid.directions[:, 0] * _BETWEEN_KIDNEYS_MM / grid.spacing
        other = np.rint(middle + (towards_left if lone.label == RIGHT else -towards_left))
        if ((other >= 0) & (other < grid.shape)).all():
            return [Flag.ONE_NATIVE]
    return []


def _enhancement(body: Array, images: Array, motion: Array) -> float | None:
    if len(images) < 5:
        return None
    some = slice(None, None, len(images) // _CURVE_FRAMES + 1)
    curve = move(images[some], -motion[some])[:, body].mean(axis=1)
    return float(np.ptp(curve) / (curve.min() + 0.05))
