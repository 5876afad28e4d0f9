"""Finds where each attribute lies in a DICOM file (PS3.5 section 7), without decoding any.

pydicom's parser builds objects for all of them, which takes four times as long as dcm2niix takes
for its whole job. pydicom still names the tags, decodes text, and unpacks unusual pixels.
"""

from __future__ import annotations

import struct
import zlib
from contextlib import suppress
from typing import IO, NamedTuple

from pydicom.uid import DeflatedExplicitVRLittleEndian, ExplicitVRBigEndian

# By tag: the VR, if the file gives it; and the value, or the items if they had to be walked.
type Elements = dict[int, tuple[bytes, bytes | list[Elements]]]
PIXEL_DATA = 0x7FE00010
UNDEFINED_LENGTH = 0xFFFFFFFF
PREAMBLE_BYTES = 128
_MAGIC = b"DICM"
_TRANSFER_SYNTAX, _AFTER_META = 0x00020010, 0x00030000
_ITEM, _ITEM_END, _SEQUENCE_END = 0xFFFEE000, 0xFFFEE00D, 0xFFFEE0DD
_LONG_VRS = frozenset(b"OB OD OF OL OV OW SQ SV UC UN UR UT UV".split())
_VRS = _LONG_VRS | set(b"AE AS AT CS DA DS DT FD FL IS LO LT PN SH SL SS ST TM UI UL US".split())
_FIRST_READ_BYTES = 16_384  # holds most classic headers
_LONGEST_HEADER_BYTES = 2**28  # an enhanced file has up to 10 kB for each image
_UNPACK = {
    order: tuple(struct.Struct(order + fields).unpack_from for fields in ("HH2sH", "HHI", "I"))
    for order in "<>"
}


class Layout(NamedTuple):
    elements: Elements  # those of the file meta information too
    syntax: str
    pixels_at: int | None = None  # the offset of Pixel Data's value, if the file gets that far
    pixels_length: int = 0

    @property
    def byte_order(self) -> str:
        return ">" if self.syntax == ExplicitVRBigEndian else "<"


class _Ended(Exception):  # noqa: N818
    """The bytes end within an element."""


def is_dicom(start: bytes) -> bool:
    """From a file's first bytes. Old files lack the preamble, and start with group 0008."""
    return start.startswith(_MAGIC, PREAMBLE_BYTES) or start.startswith(b"\x08\x00")


def read_layout(stream: IO[bytes], start: bytes = b"") -> Layout:
    """Read as much as holds the header. `start` is what was read from the stream already."""
    data, size = start, _FIRST_READ_BYTES
    while True:
        more = stream.read(size)
        layout = _layout(data := data + more)
        if layout.pixels_at is not None or not more or len(data) > _LONGEST_HEADER_BYTES:
            return layout
        size *= 8


def items_of(value: bytes | list[Elements], byte_order: str) -> list[Elements]:
    """The items of a sequence; none if it is malformed."""
    try:
        return _items(value, 0, byte_order)[0] if isinstance(value, bytes) else value
    except (_Ended, RecursionError):
        return []


def _layout(data: bytes) -> Layout:
    elements: Elements = {}
    syntax = ""
    try:
        at = PREAMBLE_BYTES + len(_MAGIC) if data.startswith(_MAGIC, PREAMBLE_BYTES) else 0
        at = _walk(data, at, len(data), "<", elements, _AFTER_META)[0]
        stored = elements.get(_TRANSFER_SYNTAX, (b"", b""))[1]
        syntax = stored.decode("latin-1").strip("\0 ") if isinstance(stored, bytes) else ""
        if syntax == DeflatedExplicitVRLittleEndian:
            inflater = zlib.decompressobj(-zlib.MAX_WBITS)
            data, at = inflater.decompress(data[at:], _LONGEST_HEADER_BYTES), 0
        order = Layout(elements, syntax).byte_order
        _, value_at, length = _walk(data, at, len(data), order, elements, PIXEL_DATA)
    except (_Ended, RecursionError):
        return Layout(elements, syntax)
    return Layout(elements, syntax, value_at, length)


def _walk(
    data: bytes, at: int, end: int, order: str, elements: Elements, stop: int = _ITEM_END
) -> tuple[int, int | None, int]:
    """Add to `elements`, up to `end` or the first tag from `stop` on.

    Returns that tag's offset, and its value's offset and length; or `end` alone.
    """
    explicit_head, implicit_head, long_length = _UNPACK[order]
    # Archives mislabel the encoding, and write private sequences in the other one. So, look.
    explicit = data[at + 4 : at + 6] in _VRS
    try:
        while at < end:
            group, number, vr, length = explicit_head(data, at)
            tag, value_at = group << 16 | number, at + 8
            if not explicit or vr not in _VRS:
                vr, length = b"", implicit_head(data, at)[2]
            elif vr in _LONG_VRS:
                (length,), value_at = long_length(data, value_at), at + 12
            if tag >= stop:
                return at, value_at, length
            if length == UNDEFINED_LENGTH:
                items, at = _items(data, value_at, order)
                elements[tag] = (vr, items)
                continue
            at = value_at + length
            if at > end or not (tag or length):  # or the rest was lost, and is zeros
                raise _Ended
            elements[tag] = (vr, data[value_at:at])
    except struct.error:
        raise _Ended from None
    return at, None, 0


def _items(data: bytes, at: int, order: str) -> tuple[list[Elements], int]:
    """Up to the end of the sequence, or of the data. Also returns the offset after them."""
    items: list[Elements] = []
    while at + 8 <= len(data):
        group, number, length = _UNPACK[order][1](data, at)
        at += 8
        if (tag := group << 16 | number) == _SEQUENCE_END:
            return items, at
        if tag != _ITEM:
            raise _Ended
        item: Elements = {}
        if length == UNDEFINED_LENGTH:
            at = _walk(data, at, len(data), order, item)[0] + 8
        else:
            with suppress(_Ended):  # it may be no dataset, but a compressed icon
                _walk(data, at, min(at + length, len(data)), order, item)
            at += length
        items.append(item)
    return items, at
