"""The codes of our quantities in DICOM objects."""

from __future__ import annotations

import zlib

from pydicom import Dataset
from pydicom.sr.coding import Code

from ...function.quantities import QUANTITIES
from .derived import MAKER, item

_SCHEME = "99KIDNEYUNLS"
_STANDARD = {
    "whole_ml": Code("118565006", "SCT", "Volume"),
    "whole_cm2": Code("42798000", "SCT", "Area"),
    "length_mm": Code("410668003", "SCT", "Length"),
}


def concept_of(key: str) -> Code:
    return _STANDARD.get(key) or own_code(key, QUANTITIES[key].name)


def own_code(key: str, meaning: str) -> Code:
    """Its value is the CRC-32 of the key in summary.json: many readers take only 16 characters."""
    return Code(f"{zlib.crc32(key.encode()):08X}", _SCHEME, meaning)


def unit_of(key: str) -> Code:
    ucum = QUANTITIES[key].ucum
    return Code(ucum, "UCUM", "no units" if ucum == "1" else ucum)


def name_scheme(dataset: Dataset) -> None:
    """Say whose the private codes are."""
    dataset.CodingSchemeIdentificationSequence = [
        item(CodingSchemeDesignator=_SCHEME, CodingSchemeName=f"{MAKER} quantities")
    ]
