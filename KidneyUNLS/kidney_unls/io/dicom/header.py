"""A DICOM file's attributes, decoded only when asked for, and once for the files that share them."""

from __future__ import annotations

import math
import struct
from collections.abc import Hashable, Iterable
from functools import cache, lru_cache
from typing import Any

from pydicom.charset import convert_encodings, decode_bytes
from pydicom.datadict import dictionary_VR, keyword_dict
from pydicom.valuerep import TEXT_VR_DELIMS

from .elements import Elements, items_of

# Private attributes by our name: the tag, its type, and words of its maker and of its creator.
_GE, _SIEMENS, _PHILIPS = ("GE ", "GEMS"), ("SIEMENS",), ("PHILIPS",)
_PRIVATE = {
    "GEComponent": (0x0043102F, "SS", _GE),
    "GEBValue": (0x00431039, "IS", _GE),
    "GEAnalogueGain": (0x0019108A, "SS", _GE),
    "GEDigitalGain": (0x0019108B, "SS", _GE),
    "SiemensBValue": (0x0019100C, "IS", _SIEMENS),
    "SiemensFrame": (0x002111FE, "SQ", _SIEMENS),
    "SiemensImageType": (0x00211175, "CS", _SIEMENS),
    "PhilipsBValue": (0x20011003, "FL", _PHILIPS),
    "PhilipsScale": (0x2005100E, "FL", _PHILIPS),
    "PhilipsDynamicTime": (0x200510A0, "FL", _PHILIPS),
    "PhilipsFrame": (0x2005140F, "SQ", _PHILIPS),
    "UIHBValue": (0x00651009, "FD", ("UIH", "IMAGE PRIVATE HEADER")),
    "UIHSlicesInGrid": (0x00651050, "DS", ("UIH", "IMAGE PRIVATE HEADER")),
}
_BINARY = {"US": "H", "SS": "h", "UL": "I", "SL": "i", "FL": "f", "FD": "d"}  # as struct has them
_FREE_TEXT = ("LO", "SH", "PN")  # in the file's character set; all other text is ASCII
_CHARACTER_SET = "SpecificCharacterSet"
_INHERITED = (keyword_dict["Manufacturer"], keyword_dict[_CHARACTER_SET])


class Header:
    """A malformed value counts as absent: it matters only if something needs it."""

    def __init__(self, elements: Elements, byte_order: str) -> None:
        self.elements, self.byte_order = elements, byte_order

    def values(self, name: str) -> tuple[Any, ...]:
        tag, vr, makers = _attribute(name)
        element = self.elements.get(tag)
        if element is None or (makers and not self._made_by(tag, makers)):
            return ()
        own_vr, stored = element
        if vr == "SQ":
            return tuple(items_of(stored, self.byte_order))
        if not isinstance(stored, bytes):
            return ()
        character_sets = self.values(_CHARACTER_SET) if vr in _FREE_TEXT else ()
        vr = vr if own_vr in (b"", b"UN") else own_vr.decode()
        return _decoded(vr, stored, self.byte_order, character_sets)

    def text(self, *names: str) -> str:
        """The first of these attributes that has a value."""
        for name in names:
            if values := self.values(name):
                return str(values[0])
        return ""

    def numbers(self, name: str, count: int) -> tuple[float, ...] | None:
        numbers = _numbers(self.values(name))
        return numbers if len(numbers) == count else None

    def number(self, *names: str) -> float | None:
        for name in names:
            if (values := self.values(name)) and (numbers := _numbers(values)):
                return numbers[0]
        return None

    def items(self, name: str) -> list[Header]:
        """The items of a sequence. Each also answers with this header's maker and character set."""
        if not (items := self.values(name)):
            return []
        inherited = {tag: self.elements[tag] for tag in _INHERITED if tag in self.elements}
        return [Header(inherited | item, self.byte_order) for item in items]

    def stored(self, tags: Iterable[int]) -> Hashable:
        """These attributes as they are stored, to tell whether another header has the same."""
        elements = map(self.elements.get, tags)
        return tuple([one[1] if one and type(one[1]) is bytes else None for one in elements])

    def _made_by(self, tag: int, makers: tuple[str, ...]) -> bool:
        """By the private block's creator or, as anonymisers remove that, by the scanner's maker."""
        creator = self.elements.get(tag & 0xFFFF0000 | tag >> 8 & 0xFF, (b"", b""))[1]
        name = creator.decode("latin-1") if isinstance(creator, bytes) else ""
        return (name or f"{self.text('Manufacturer')} ").upper().startswith(makers)


def tag_of(name: str) -> int:
    return _attribute(name)[0]


@cache
def _attribute(name: str) -> tuple[int, str, tuple[str, ...]]:
    return _PRIVATE.get(name) or (keyword_dict[name], dictionary_VR(name)[:2], ())


@lru_cache(maxsize=4096)
def _decoded(
    vr: str, stored: bytes, order: str, character_sets: tuple[str, ...]
) -> tuple[Any, ...]:
    if vr in _BINARY:
        count = len(stored) // struct.calcsize(order + _BINARY[vr])
        return struct.unpack_from(f"{order}{count}{_BINARY[vr]}", stored)
    encodings = convert_encodings(list(character_sets) or None)
    text = decode_bytes(stored, encodings, TEXT_VR_DELIMS | {ord("^")}).strip("\0 ")
    return tuple(value.strip() for value in text.split("\\")) if text else ()


@lru_cache(maxsize=4096)
def _numbers(values: tuple[Any, ...]) -> tuple[float, ...]:
    try:
        numbers = tuple(map(float, values))
    except ValueError:
        return ()
    return numbers if all(map(math.isfinite, numbers)) else ()
