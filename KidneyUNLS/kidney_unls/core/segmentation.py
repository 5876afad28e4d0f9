"""The settings that go into a segmentation, and the result that comes out."""

from __future__ import annotations

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from ..level_set import LevelSetParameters, data_force
from ..motion.tracking import move
from .arrays import Array, Box, Mask, bounding_box
from .errors import KidneyUNLSError
from .flags import Flag, QualityFlag, Scope
from .grid import WorkingGrid
from .kidney_grid import KidneyGrid
from .labels import KIDNEY_CHOICES, LEFT, NAMES, RIGHT
from .methods import METHODS, Method
from .prompts import Click, Contour
from .series import Series

_SAME_PLACE_MM = 0.01  # files round their affines
_SIDE_BY_SIDE_MM = 20.0  # kidneys less far apart from right to left do not tell each other's side


@dataclass(frozen=True, kw_only=True)
class Settings(LevelSetParameters):
    """How to segment. The level set's `lambda1`, `lambda2`, `epsilon` and `tau` are set here too.

    Example:
        >>> result = segment(series, Settings(kidneys="transplant", lambda1=4))
    """

    method: str = "unls"  # or "paper", or "network"
    beta: float = 1.0  # the shape prior's pseudo-count
    model: str | None = None  # a model folder; None for the bundled one
    kidneys: str = "auto"  # what the patient is known to have: "native", "transplant" or "both"

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.method not in METHODS:
            raise KidneyUNLSError(f"The method must be one of {', '.join(METHODS)}.")
        if self.kidneys not in KIDNEY_CHOICES:
            raise KidneyUNLSError(f"The kidneys must be one of {', '.join(KIDNEY_CHOICES)}.")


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


@dataclass(frozen=True, eq=False)
class Detail:
    """What the working grid is too coarse to hold: a kidney on its own grid, from 0 to 255."""

    grid: KidneyGrid
    prior: Array
    edges: Array  # the edge indicator of the frames held still: low on an edge

    @property
    def force(self) -> Array:
        """Where the network agrees with the prior."""
        prior = self.prior / np.float32(255)
        return data_force(prior, prior)


@dataclass(frozen=True, eq=False, kw_only=True)
class Kidney:
    """The evidence for one kidney, within `box` on the working grid."""

    label: int
    box: Box
    probability: Array  # U: (1, *box) before `motion`, or (frames, *box); from 0 to 255
    prior: Array  # P: likewise
    motion: Array  # (frames, 3), in voxels
    side: int | None = None  # RIGHT or LEFT: where it lies in the body, if the images show that
    flags: tuple[Flag, ...] = ()  # on its outline and its label
    frame_flags: dict[int, Flag] = field(default_factory=dict)
    edits: dict[int, Edit] = field(default_factory=dict)
    detail: Detail | None = None  # without it, each frame is solved on the working grid
    prompts: tuple[Contour | Click, ...] = ()
    parameters: LevelSetParameters | None = None  # given with a prompt, in place of the settings'

    @property
    def contour(self) -> Contour | None:
        """The last that the user drew around it."""
        return self.contours[-1] if self.contours else None

    @property
    def contours(self) -> list[Contour]:
        return [one for one in self.prompts if isinstance(one, Contour)]

    @property
    def clicks(self) -> list[Click]:
        return [one for one in self.prompts if isinstance(one, Click)]

    @property
    def centre(self) -> Array:
        """Its centroid before `motion`, as an index of the working grid."""
        prior = self.prior.max(axis=0)
        inside = np.argwhere(prior >= prior.max() / 2)
        return np.asarray(inside.mean(axis=0) + [part.start for part in self.box])

    def flags_without(self, scope: Scope) -> tuple[Flag, ...]:
        return tuple(flag for flag in self.flags if flag.scope != scope)

    def probability_on(self, frames: slice) -> Array:
        return self._on(self.probability, frames)

    def prior_on(self, frames: slice) -> Array:
        return self._on(self.prior, frames)

    def _on(self, stored: Array, frames: slice) -> Array:
        if len(stored) > 1:
            return stored[frames] / np.float32(255)
        return move(stored / np.float32(255), self.motion[frames])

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
    series_flags: tuple[Flag, ...] = ()
    corrected: bool = False  # by the user
    # What made it. Evidence of format 1 does not say.
    images: str | None = None  # the series' fingerprint
    model_digest: str | None = None

    @property
    def method(self) -> Method:
        return METHODS[self.settings.method]

    @cached_property
    def grid(self) -> WorkingGrid:
        return WorkingGrid(self.affine, self.shape[1:], self.scale)

    def kidney(self, label: int) -> Kidney:
        label = check_label(label)
        for kidney in self.kidneys:
            if kidney.label == label:
                return kidney
        raise KidneyUNLSError(f"This result has no {NAMES[label].lower()}.")

    def tracks(self, kidney: Kidney) -> bool:
        """Whether the kidney has one prior that follows its breathing. The user's always have."""
        return self.method.tracks or kidney.detail is not None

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

    @cached_property
    def flags(self) -> list[QualityFlag]:
        """All that the user should look at: the series' flags, then each kidney's."""
        flags = [QualityFlag(flag) for flag in self.series_flags] + self.label_conflicts
        for kidney in self.kidneys:
            flags += [QualityFlag(flag, kidney.label) for flag in kidney.flags]
            flags += [
                QualityFlag(flag, kidney.label, frame)
                for frame, flag in kidney.frame_flags.items()
                if frame not in kidney.edits
            ]
        return flags

    @property
    def label_conflicts(self) -> list[QualityFlag]:
        """The labels that the kidneys' positions contradict."""
        labels = [kidney.label for kidney in self.kidneys]
        natives = [kidney for kidney in self.kidneys if kidney.label in (RIGHT, LEFT)]
        wrong = {kidney.label for kidney in natives if kidney.side not in (None, kidney.label)}
        x = {kidney.label: self.grid.position(kidney.centre)[0] for kidney in natives}
        if len(x) == 2 and x[LEFT] - x[RIGHT] > _SIDE_BY_SIDE_MM:  # x grows to the patient's right
            wrong = wrong or {RIGHT, LEFT}
        return [QualityFlag(Flag.WRONG_SIDE, label) for label in sorted(wrong)] + [
            QualityFlag(Flag.SHARED_LABEL, label) for label in NAMES if labels.count(label) > 1
        ]

    @property
    def doubtful_frames(self) -> list[int]:
        """The frames on which an outline may be wrong."""
        if any(one.flag.scope in (Scope.SERIES, Scope.OUTLINE) for one in self.flags):
            return list(range(self.shape[0]))
        return sorted({one.frame for one in self.flags if one.frame is not None})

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
        """Refuse any images but those that this result was made from."""
        if self.labels.shape != series.pixels.shape or not np.allclose(
            self.evidence.affine, series.affine, atol=_SAME_PLACE_MM
        ):
            raise KidneyUNLSError("The series has changed size or place since it was segmented.")
        if self.evidence.images and self.evidence.images != series.fingerprint:
            raise KidneyUNLSError("This result was made from other images. Segment these again.")


def check_label(label: int) -> int:
    if label not in NAMES:
        raise KidneyUNLSError("A label is 1 (right kidney), 2 (left) or 3 (transplant).")
    return int(label)


def to_bytes(probability: Array) -> Array:
    """Probabilities from 0 to 1 as a Kidney stores them."""
    return np.rint(np.clip(probability, 0, 1) * 255).astype(np.uint8)
