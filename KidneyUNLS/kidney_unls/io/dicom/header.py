"""A DICOM file's attributes, decoded only when asked for, and once for the files that share them."""

from __future__ import annotations

import math
from collections.abc import Callable, Hashable, Iterable, Iterator, MutableSequence
from contextlib import contextmanager
from functools import cache, lru_cache
from io import BytesIO
from pathlib import Path
from typing import Any, BinaryIO, cast

import pydicom
from pydicom.charset import convert_encodings
from pydicom.datadict import dictionary_VR, keyword_dict
from pydicom.dataelem import RawDataElement
from pydicom.values import convert_value

from ..sources import File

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
_PLAIN_TEXT = ("CS", "DA", "DS", "DT", "IS", "TM", "UI")  # ASCII, and kept as text
Elements = dict[int, Any]  # pydicom's raw elements by tag


class Header:
    """A malformed value counts as absent: it matters only if something needs it."""

    def __init__(self, elements: Elements) -> None:
        self.elements = elements

    def values(self, name: str) -> tuple[Any, ...]:
        tag, vr, makers = _attribute(name)
        element = self.elements.get(tag)
        if element is None or not element.value or (makers and not self._made_by(tag, makers)):
            return ()
        if not isinstance(element, RawDataElement):  # pydicom has decoded it already
            return tuple(element.value) if element.VM > 1 or vr == "SQ" else (element.value,)
        vr = vr if element.VR in (None, "UN") else element.VR
        if vr in _PLAIN_TEXT:
            return _split(element.value)
        encodings = () if vr[0] in "FU" or name == _CHARSET else self.values(_CHARSET)
        return (_converted if vr == "SQ" else _cached)(
            vr,
            element.value,
            element.is_implicit_VR or element.VR == "UN",
            element.is_little_endian,
            encodings,
        )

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
            if numbers := _numbers(self.values(name)):
                return numbers[0]
        return None

    def items(self, name: str) -> list[Header]:
        """The items of a sequence. Each also answers with this header's maker and character set."""
        tags = (keyword_dict["Manufacturer"], keyword_dict[_CHARSET])
        inherited = {tag: self.elements[tag] for tag in tags if tag in self.elements}
        return [Header(inherited | elements_of(item)) for item in self.values(name)]

    def stored(self, tags: Iterable[int]) -> Hashable:
        """These attributes' bytes, to tell whether another header has the same."""
        values = (element and element.value for element in map(self.elements.get, tags))
        return tuple(one if one is None or type(one) is bytes else str(one) for one in values)

    def _made_by(self, tag: int, makers: tuple[str, ...]) -> bool:
        creator = self.elements.get(tag & 0xFFFF0000 | tag >> 8 & 0xFF)
        name = creator.value if creator is not None and creator.value else ""
        name = name.decode("latin-1") if isinstance(name, bytes) else name
        return (name or f"{self.text('Manufacturer')} ").upper().startswith(makers)


_CHARSET = "SpecificCharacterSet"


def tag_of(name: str) -> int:
    return _attribute(name)[0]


def elements_of(dataset: pydicom.Dataset) -> Elements:
    return {int(element.tag): element for element in dataset.values()}


@contextmanager
def seekable(file: File) -> Iterator[BinaryIO]:
    """pydicom steps back and forth, which makes a zip unpack its member again each time."""
    with file.open("rb") as stream:
        yield cast(BinaryIO, stream) if isinstance(file, Path) else BytesIO(stream.read())


@cache
def _attribute(name: str) -> tuple[int, str, tuple[str, ...]]:
    if name in _PRIVATE:
        return _PRIVATE[name]
    return keyword_dict[name], dictionary_VR(name)[:2], ()


@lru_cache(maxsize=4096)
def _split(stored: bytes) -> tuple[str, ...]:
    text = stored.decode("latin-1").strip("\0 ")
    return tuple(value.strip() for value in text.split("\\")) if text else ()


@lru_cache(maxsize=4096)
def _numbers(values: tuple[Any, ...]) -> tuple[float, ...]:
    try:
        numbers = tuple(map(float, values))
    except (TypeError, ValueError):
        return ()
    return numbers if all(map(math.isfinite, numbers)) else ()


def _converted(
    vr: str, stored: bytes, implicit: bool, little_endian: bool, character_sets: tuple[str, ...]
) -> tuple[Any, ...]:
    element = RawDataElement(
        pydicom.tag.Tag(0), vr, len(stored), stored, 0, implicit, little_endian
    )
    try:
        value = convert_value(vr, element, convert_encodings(list(character_sets) or None))
    except (ValueError, LookupError, pydicom.errors.BytesLengthException):
        return ()
    return tuple(value) if isinstance(value, MutableSequence) else (value,) * (value != "")


_cached: Callable[..., tuple[Any, ...]] = lru_cache(maxsize=4096)(_converted)
