"""The settings that go into a segmentation, and the result that comes out."""

from __future__ import annotations

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from ..level_set import LevelSetParameters, data_force
from ..motion.tracking import move
from .arrays import Array, Box, Mask, bounding_box
from .errors import KidneyUNLSError
from .grid import WorkingGrid
from .labels import METHODS, NAMES
from .series import Series


@dataclass(frozen=True, kw_only=True)
class Settings(LevelSetParameters):
    method: str = "unls"
    beta: float = 1.0  # the shape prior's pseudo-count
    model: str | None = None  # a model folder; None for the bundled one

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.method not in METHODS:
            raise KidneyUNLSError(f"The method must be one of {', '.join(METHODS)}.")


@dataclass(frozen=True)
class Doubt:
    """Something that the user should look at."""

    reason: str
    label: int | None = None
    frame: int | None = None  # None: every frame

    def __str__(self) -> str:
        return f"{NAMES[self.label]}: {self.reason}" if self.label else self.reason


@dataclass(frozen=True, eq=False)
class Edit:
    """The user's own outline of one kidney on one frame."""

    box: Box  # in the upright input
    mask: Mask
    only_along: int | None = None  # if the user drew a single slice of a volume: its axis

    @classmethod
    def of(cls, mask: Mask, grid: WorkingGrid, only_along: int | None = None) -> Edit:
        """From a mask (k, j, i)."""
        box = bounding_box(upright := grid.upright(mask))
        return cls(box, upright[box].copy(), only_along)

    def apply(self, outline: Mask) -> None:
        """Overrule the kidney's automatic outline, on the whole upright frame."""
        outline[
            tuple(part if n == self.only_along else slice(None) for n, part in enumerate(self.box))
        ] = False
        outline[self.box] = self.mask


@dataclass(frozen=True, eq=False, kw_only=True)
class Kidney:
    """The evidence for one kidney, within `box` on the working grid."""

    label: int
    box: Box
    probability: Array  # U: (frames, *box), from 0 to 255
    prior: Array  # P: (1, *box) before `motion`, or (frames, *box); from 0 to 255
    motion: Array  # (frames, 3), in voxels
    frame_doubts: dict[int, str] = field(default_factory=dict)
    outline_doubt: str | None = None
    label_doubt: str | None = None
    edits: dict[int, Edit] = field(default_factory=dict)

    def probability_on(self, frames: slice) -> Array:
        return self.probability[frames] / np.float32(255)

    def prior_on(self, frames: slice) -> Array:
        prior = self.prior if len(self.prior) == 1 else self.prior[frames]
        return move(prior / np.float32(255), self.motion[frames])

    def force_on(self, frames: slice) -> Array:
        return data_force(self.probability_on(frames), self.prior_on(frames))


@dataclass(frozen=True, eq=False, kw_only=True)
class Evidence:
    """What is known of the kidneys before the level set runs."""

    affine: Array  # the series' own
    shape: tuple[int, ...]  # the series' own: (frame, k, j, i)
    scale: float  # the patient's size, as a share of an adult's
    settings: Settings
    model_name: str
    kidneys: tuple[Kidney, ...]
    series_doubts: tuple[str, ...] = ()
    corrected: bool = False  # by the user

    @cached_property
    def grid(self) -> WorkingGrid:
        return WorkingGrid(self.affine, self.shape[1:], self.scale)

    def maps(self, frame: int) -> tuple[Array, Array]:
        """The probability and the shape prior of all kidneys on one frame, on the working grid."""
        probability, prior = np.zeros((2, *self.grid.shape), np.float32)
        one = slice(frame, frame + 1)
        for kidney in self.kidneys:
            for whole, own in (
                (probability, kidney.probability_on(one)),
                (prior, kidney.prior_on(one)),
            ):
                np.maximum(whole[kidney.box], own[0], out=whole[kidney.box])
        return probability, prior

    def motion_mm(self, kidney: Kidney) -> Array:
        """The kidney's displacement (frames, 3) from the first frame, in RAS millimetres."""
        positions = self.grid.position(kidney.motion) * self.scale
        return np.asarray(positions - positions[0])

    @property
    def found(self) -> str:
        names = [NAMES[kidney.label].lower() for kidney in self.kidneys]
        return f"Found: {', '.join(names)}." if names else "No kidney was found."

    @property
    def doubts(self) -> list[Doubt]:
        doubts = [Doubt(reason) for reason in self.series_doubts]
        for kidney in self.kidneys:
            whole = (kidney.label_doubt, kidney.outline_doubt)
            doubts += [Doubt(reason, kidney.label) for reason in whole if reason]
            doubts += [
                Doubt(reason, kidney.label, frame)
                for frame, reason in kidney.frame_doubts.items()
                if frame not in kidney.edits
            ]
        return doubts

    @property
    def doubtful_frames(self) -> list[int]:
        """The frames on which an outline may be wrong."""
        if self.series_doubts or any(kidney.outline_doubt for kidney in self.kidneys):
            return list(range(self.shape[0]))
        return sorted({doubt.frame for doubt in self.doubts if doubt.frame is not None})

    @property
    def edited_frames(self) -> list[int]:
        return sorted({frame for kidney in self.kidneys for frame in kidney.edits})


@dataclass(frozen=True, eq=False)
class Segmentation:
    """Labels on the series' own grid, with the probabilities, motion and edits behind them."""

    labels: Array  # (frame, k, j, i): 1 right kidney, 2 left, 3 transplant
    evidence: Evidence
    reviewed: bool = False

    def check_belongs_to(self, series: Series) -> None:
        if self.labels.shape != series.pixels.shape or not np.allclose(
            self.evidence.affine, series.affine, atol=0.01
        ):
            raise KidneyUNLSError("The series has changed size or place since it was segmented.")


def to_bytes(probability: Array) -> Array:
    """Probabilities from 0 to 1 as a Kidney stores them."""
    return np.rint(np.clip(probability, 0, 1) * 255).astype(np.uint8)
