"""What the images of one scan share: whose they are, what they show, and how they were made."""

from __future__ import annotations

import re
from dataclasses import dataclass
from datetime import date

from ...core.patient import Patient
from ..exam.content import Content, content_of
from ..exam.scan import Contrast
from .header import Header, tag_of

_B_VALUES = ("DiffusionBValue", "SiemensBValue", "GEBValue", "PhilipsBValue", "UIHBValue")
_GE_B_VALUE_FLAG = 1e9  # GE adds multiples of this to the value
_GE_COMPONENTS = {1: "PHASE", 2: "REAL", 3: "IMAGINARY"}  # 0 is magnitude
_RECEIVER = ("ReceiveCoilName", "GEAnalogueGain", "GEDigitalGain")
_PREPARED = ("InversionRecovery", "SaturationRecovery")
_PATIENT = ("PatientName", "PatientID", "PatientBirthDate", "StudyDate")
# Every attribute that `kind_of` reads: headers that agree in these are of one kind.
KIND_TAGS = tuple(
    map(
        tag_of,
        (
            *("StudyInstanceUID", "SeriesNumber", "SeriesDescription", "Rows", "Columns"),
            *("ImageType", "FrameType", "SiemensImageType", "ComplexImageComponent", "GEComponent"),
            *("EffectiveEchoTime", "EchoTime", "RepetitionTime", "InversionTime", "FlipAngle"),
            *("ScanningSequence", "SequenceName", "MRAcquisitionType", "MagneticFieldStrength"),
            *("Modality", "UIHSlicesInGrid", *_B_VALUES, *_RECEIVER, *_PREPARED, *_PATIENT),
        ),
    )
)


@dataclass(frozen=True, kw_only=True)
class Kind:
    study: str
    series_number: int | None
    description: str
    size: tuple[int, int]  # rows, columns
    image_type: tuple[str, ...]
    content: Content
    contrast: Contrast
    mosaic: bool
    patient: Patient


def kind_of(header: Header) -> Kind:
    number, text = header.number, header.text

    def rounded(*names: str, decimals: int = 2) -> float | None:
        return round(number(*names) or 0, decimals) or None

    image_type = (
        *(header.values("FrameType") or header.values("ImageType")),
        *header.values("SiemensImageType"),
        *header.values("ComplexImageComponent"),
        *filter(None, [_GE_COMPONENTS.get(int(number("GEComponent") or 0))]),
    )
    techniques, name = header.values("ScanningSequence"), text("SequenceName").lower()
    b_value = max((number(tag) or 0) % _GE_B_VALUE_FLAG for tag in _B_VALUES)
    # GE uses the b-value's attribute for other things in gradient-echo sequences.
    b_value = 0 if "GR" in techniques and "EP" not in techniques else b_value
    contrast = Contrast(
        te_ms=rounded("EffectiveEchoTime", "EchoTime"),
        tr_ms=rounded("RepetitionTime", decimals=3),
        # GE also gives the delay of its fat suppression, which leaves water in its steady state.
        ti_ms=None
        if text("MRAcquisitionType") == "3D" and "IR" not in techniques
        else rounded("InversionTime", decimals=0),
        flip_deg=rounded("FlipAngle", decimals=1),
        b_value=b_value or None,
        field_strength_t=rounded("MagneticFieldStrength"),
        sequence=" ".join([*sorted(techniques), *header.values("MRAcquisitionType")]),
        prepared="IR" in techniques or "tfl" in name or "YES" in map(text, _PREPARED),
        receiver=(*map(text, _RECEIVER), "NORM" in image_type, bool(number("PhilipsScale"))),
    )
    description = "".join(c if c.isprintable() else " " for c in text("SeriesDescription")).strip()
    return Kind(
        study=text("StudyInstanceUID"),
        series_number=None if (found := number("SeriesNumber")) is None else int(found),
        description=description,
        size=(int(number("Rows") or 0), int(number("Columns") or 0)),
        image_type=image_type,
        content=content_of(
            image_type or ("",),
            description,
            contrast.te_ms,
            diffusion=b_value > 0 or "ep_b" in name,
        ),
        contrast=contrast,
        mosaic=bool({"MOSAIC", "VFRAME"} & {*image_type}) or (number("UIHSlicesInGrid") or 0) > 1,
        patient=Patient(
            name=_name(text("PatientName")),
            id=text("PatientID").strip(),
            birth_date=date_of(text("PatientBirthDate")),
            study_date=date_of(text("StudyDate")),
        ),
    )


def date_of(text: str) -> date | None:
    """From 20240131, or the older 2024.01.31."""
    try:
        return date.fromisoformat(re.sub(r"\D", "", text))
    except ValueError:
        return None


def _name(stored: str) -> str:
    family, *given = next(filter(None, stored.split("=")), "").split("^")
    return ", ".join(filter(None, [family.strip(), " ".join(given[:2]).strip()]))
