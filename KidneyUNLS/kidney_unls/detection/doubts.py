"""Judges whether a find is a kidney, and which outlines the user should look at."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ..core.arrays import Array, blur, dice
from ..core.grid import WorkingGrid
from ..core.labels import RIGHT, TRANSPLANT
from ..core.segmentation import Kidney
from ..motion.tracking import move
from ..network.model import Model
from .candidates import size_of

UNSURE = "The network is unsure of this kidney throughout. Check its outline."
FUSED = "It touches another kidney or is fused with it. Check where they were divided."
_WIDEST_MM = 135.0  # from right to left; one kidney, even lying across, is narrower
_CURVE_FRAMES = 24
_CONVINCING = 0.75
_SMALLEST_GRAFT = 7.5  # 60 mL
_SURE = {2: 0.83, 3: 0.79}  # by dimensions: more of a solid lies near its soft edge
_NOISIEST = 0.13  # of the tissue's signal; the simulator that taught the network stays below
_BETWEEN_KIDNEYS_MM = 130.0


@dataclass(frozen=True)
class Signs:
    """What speaks for a find being a kidney."""

    consensus: float  # the network's mean probability inside it, over all frames
    agreement: float  # the median frame's Dice with its shape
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
        still = self.enhancement is not None and self.enhancement < 0.15  # as most false finds are
        return self.score > 0.62 and not (still and self.consensus < _CONVINCING)

    @property
    def needs_subtraction(self) -> bool:
        return (self.enhancement or 0) > 0.35 and 0.4 < self.consensus < _CONVINCING

    @property
    def outline_doubt(self) -> str | None:
        if self.width_mm > _WIDEST_MM:
            return "This is too wide for one kidney. The kidneys may be fused: divide them."
        if self.likeness < 0.8:
            return "This shape is unusual for a kidney. Check its outline."
        if self.consensus < _SURE[self.dimensions] or self.agreement < 0.9:
            return UNSURE
        return None


def read_signs(
    shape: Array,
    consensus: float,
    agreement: Array,
    images: Array,
    motion: Array,
    model: Model,
    grid: WorkingGrid,
) -> Signs:
    body = shape > 0.5
    own = body[0] if grid.dimensions == 2 else body
    typical = model.priors[grid.dimensions].registered_to(own, grid.solver_spacing) > 0.5
    return Signs(
        consensus=consensus,
        agreement=float(np.median(agreement)),
        likeness=dice(own, typical),
        enhancement=_enhancement(body, images, motion),
        size=size_of(body, grid),
        dimensions=grid.dimensions,
        width_mm=float(np.ptp(grid.position(np.argwhere(body))[:, 0])),
    )


def is_convincing(signs: Signs, transplant: float | None, others: int) -> bool:
    """A volume shows so much that something in it often resembles a kidney.

    So there, a find must be a surer one, and a transplant must be of a donor's size.
    `transplant` is the network's probability of that, or None if the find would be labelled native.
    `others` counts the kidneys already kept.
    """
    if signs.dimensions == 2:
        return transplant is None or not others or signs.score > _CONVINCING
    if transplant is None:
        return signs.score > _CONVINCING - 0.05 * bool(others)
    if others == 2 and transplant < _CONVINCING:  # most patients have no third kidney
        return False
    return signs.score > _CONVINCING and signs.size > _SMALLEST_GRAFT


def about_frames(agreement: Array, match: Array) -> dict[int, str]:
    lost = match < 0.5 * np.median(match)
    disputed = agreement < 0.85
    return {
        int(frame): "The kidney could not be followed on this frame."
        if lost[frame]
        else "This frame disagrees with the kidney's shape on the others."
        for frame in np.flatnonzero(lost | disputed)
    }


def about_images(frames: Array) -> list[str]:
    """Doubts that hold whatever is found, and also if nothing is."""
    some = frames[:: len(frames) // 4 + 1, frames.shape[1] // 2]
    smooth = blur(some, 1.0)
    tissue = smooth > smooth.mean() / 2
    if tissue.any() and np.median(np.abs(some - smooth)[tissue]) > _NOISIEST * np.median(
        smooth[tissue]
    ):
        return ["The images are very noisy. A kidney may be missed or wrongly outlined."]
    return []


def about_missing(left_out: list[Signs], kidneys: list[Kidney], grid: WorkingGrid) -> list[str]:
    """The more kidneys were found, the more it takes for another find to be worth a look."""
    score, size = {0: (0.55, 1), 1: (0.55, 5)}.get(len(kidneys), (_CONVINCING, _SMALLEST_GRAFT))
    if any(signs.score > score and signs.size > size for signs in left_out):
        return ["Something that may be a kidney was left out. If it is one, outline it."]
    natives = [kidney for kidney in kidneys if kidney.label != TRANSPLANT]
    if len(natives) == 1:
        (lone,) = natives
        middle = np.array([(part.start + part.stop - 1) / 2 for part in lone.box])
        towards_left = -grid.directions[:, 0] * _BETWEEN_KIDNEYS_MM / grid.spacing
        other = np.rint(middle + (towards_left if lone.label == RIGHT else -towards_left))
        if ((other >= 0) & (other < grid.shape)).all():
            return ["Only one native kidney was found, with the other side in view. Check it."]
    return []


def _enhancement(body: Array, images: Array, motion: Array) -> float | None:
    if len(images) < 5:
        return None
    some = slice(None, None, len(images) // _CURVE_FRAMES + 1)
    curve = move(images[some], -motion[some])[:, body].mean(axis=1)
    return float(np.ptp(curve) / (curve.min() + 0.05))
