"""Quality flags: what the user should look at. A flag is stored as its code. Light to import."""

from __future__ import annotations

from dataclasses import dataclass
from enum import Enum, StrEnum, auto

from .labels import LEFT, NAMES, RIGHT, TRANSPLANT


class Scope(StrEnum):
    SERIES = auto()
    OUTLINE = auto()  # of one kidney, on every frame
    LABEL = auto()  # of one kidney
    FRAME = auto()  # one kidney's outline on one frame


class Flag(Enum):
    """A scope, the wording, and the labels of which one more kidney would answer the flag."""

    NOISY = Scope.SERIES, "The images are very noisy. A kidney may be missed or wrongly outlined."
    LEFT_OUT = (
        Scope.SERIES,
        "Something that may be a kidney was left out. If it is one, outline it.",
        tuple(NAMES),
    )
    NO_KIDNEY = (
        Scope.SERIES,
        "A kidney may have been missed. If one is in view, draw a contour around it.",
        tuple(NAMES),
    )
    ONE_NATIVE = (
        Scope.SERIES,
        "Only one native kidney was found. If the other is in view, draw a contour around it. "
        "If this one is a graft, change its label.",
        (RIGHT, LEFT),
    )
    NO_NATIVE = (
        Scope.SERIES,
        "No native kidney was found. If one is in view, draw a contour around it.",
        (RIGHT, LEFT),
    )
    NO_TRANSPLANT = (
        Scope.SERIES,
        "No transplant was found. If it is in view, draw a contour around it.",
        (TRANSPLANT,),
    )
    MAY_BE_NO_KIDNEY = Scope.OUTLINE, "This may not be a kidney. If it is not, remove it."
    UNSURE = Scope.OUTLINE, "The network is unsure of this kidney throughout. Check its outline."
    UNUSUAL_SHAPE = Scope.OUTLINE, "This shape is unusual for a kidney. Check its outline."
    TOO_WIDE = (
        Scope.OUTLINE,
        "This is too wide for one kidney. The kidneys may be fused: divide them.",
    )
    DIVIDED = (
        Scope.OUTLINE,
        "It touches another kidney or is fused with it. Check where they were divided.",
    )
    UNENHANCED_PART = (
        Scope.OUTLINE,
        "A part of it was seen only before contrast, and may be dead. Check its outline there.",
    )
    SLICES_ESTIMATED = (
        Scope.OUTLINE,
        "The other slices were estimated from the one that you drew. Check them.",
    )
    NOT_A_KIDNEY = Scope.OUTLINE, "What you drew around does not look like a kidney. Check it."
    SIDE_UNKNOWN = (
        Scope.LABEL,
        "The images do not show which side this kidney is on. Check its side.",
    )
    KIND_UNKNOWN = (
        Scope.LABEL,
        "The images do not show whether this kidney is native or a transplant.",
    )
    WRONG_SIDE = Scope.LABEL, "It was given this label, but lies on the patient's other side."
    SHARED_LABEL = Scope.LABEL, "Two kidneys have this label. Erase one, or paint it as another."
    NOT_TRACKED = Scope.FRAME, "The kidney could not be followed on this frame."
    FRAME_DISAGREES = Scope.FRAME, "This frame disagrees with the kidney's shape on the others."

    def __init__(self, scope: Scope, wording: str, answered_by: tuple[int, ...] = ()) -> None:
        self.scope, self.wording, self.answered_by = scope, wording, answered_by

    @property
    def code(self) -> str:
        return self.name.lower()

    @classmethod
    def from_code(cls, code: str) -> Flag:
        return cls[code.upper()]


@dataclass(frozen=True)
class QualityFlag:
    """A flag, with the kidney and the frame that it is raised on."""

    flag: Flag
    label: int | None = None  # None: the series
    frame: int | None = None  # None: every frame

    @property
    def reason(self) -> str:
        return self.flag.wording

    def __str__(self) -> str:
        return f"{NAMES[self.label]}: {self.reason}" if self.label else self.reason
