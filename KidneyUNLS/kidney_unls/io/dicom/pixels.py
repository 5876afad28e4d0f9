"""Decodes a DICOM file's pixels, to the same values however they are stored."""

from __future__ import annotations

import tempfile
from functools import lru_cache
from io import BytesIO
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pydicom
from pydicom import uid

from ...core.arrays import Array
from ...core.errors import DAMAGED, KidneyUNLSError
from ..sources import File
from .elements import UNDEFINED_LENGTH, Layout
from .header import Header

_PLAIN = ("", uid.ImplicitVRLittleEndian, uid.ExplicitVRLittleEndian)
# Pixel Data of undefined length, and its delimiter (PS3.5 section A.4).
_START_OF_FRAGMENTS = bytes.fromhex("e07f1000 4f420000 ffffffff")
_END_OF_FRAGMENTS = bytes.fromhex("feffdde0")


class Storage(NamedTuple):
    frames: int
    rows: int
    columns: int
    dtype: str
    bits: int  # of each value; the others may hold an overlay
    inverted: bool  # MONOCHROME1: the lowest value is white
    syntax: str
    offset: int  # of Pixel Data's value
    truncated: bool

    @property
    def plain(self) -> bool:
        """Whether the values lie in the file as they are."""
        return self.syntax in _PLAIN


def storage_of(header: Header, layout: Layout, file_bytes: int) -> Storage:
    frames, rows, columns, allocated = (
        int(header.number(name) or 1)
        for name in ("NumberOfFrames", "Rows", "Columns", "BitsAllocated")
    )
    if allocated not in (8, 16, 32):
        raise KidneyUNLSError(f"Its pixels have {allocated} bits, not 8, 16 or 32.")
    if layout.syntax in _PLAIN and layout.pixels_length == UNDEFINED_LENGTH:
        raise KidneyUNLSError("Its pixels are compressed, but it does not say how.")
    offset = layout.pixels_at or 0
    needed = frames * rows * columns * allocated // 8
    return Storage(
        frames,
        rows,
        columns,
        f"<{'i' if header.number('PixelRepresentation') else 'u'}{allocated // 8}",
        min(int(header.number("BitsStored") or allocated), allocated),
        header.text("PhotometricInterpretation") == "MONOCHROME1",
        layout.syntax,
        offset,
        layout.syntax in _PLAIN and min(layout.pixels_length, file_bytes - offset) < needed,
    )


def stored_pixels(file: File, storage: Storage, index: int | None = None) -> Array:
    """The file's frames (n, rows, columns), before any rescaling; or only the one at `index`."""
    shape = (storage.frames if index is None else 1, storage.rows, storage.columns)
    if not storage.plain:
        values = _decoded(file, storage).astype(storage.dtype)
        if values.size != storage.frames * storage.rows * storage.columns:
            raise KidneyUNLSError(DAMAGED)
        values = values.reshape(-1, *shape[1:])
        values = values if index is None else values[index : index + 1]
    else:
        values = np.empty(shape, storage.dtype)
        with file.open("rb") as stream:
            stream.seek(storage.offset + (index or 0) * values.nbytes)
            if stream.readinto(values.data) < values.nbytes:  # type: ignore[attr-defined]
                raise KidneyUNLSError(DAMAGED)
    if unused := 8 * values.itemsize - storage.bits:
        values <<= unused
        values >>= unused
    if storage.inverted:
        lowest = -(2 ** (storage.bits - 1)) if values.dtype.kind == "i" else 0
        values = (2**storage.bits - 1 + 2 * lowest) - values
    return values


def _decoded(file: File, storage: Storage) -> Array:
    with file.open("rb") as stream:
        stored = stream.read()
    if storage.syntax in (uid.DeflatedExplicitVRLittleEndian, uid.ExplicitVRBigEndian):
        return pydicom.dcmread(BytesIO(stored), force=True).pixel_array
    if stored.rfind(_END_OF_FRAGMENTS, storage.offset) < 0:
        raise KidneyUNLSError(DAMAGED)

    import SimpleITK as sitk  # its GDCM decodes every compression that scanners use

    sitk.ProcessObject.SetGlobalWarningDisplay(False)
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "pixels.dcm")
        path.write_bytes(_bare_header(storage._replace(offset=0)) + stored[storage.offset :])
        try:
            return sitk.GetArrayFromImage(sitk.ReadImage(str(path), imageIO="GDCMImageIO"))
        except RuntimeError as error:
            raise KidneyUNLSError(
                f"Its pixels, compressed as {uid.UID(storage.syntax).name}, are damaged or cannot "
                "be decoded. Export it without compression."
            ) from error


@lru_cache(maxsize=8)
def _bare_header(storage: Storage) -> bytes:
    """A file up to its compressed pixels, with only what is needed to decode them.

    Given the whole file, ITK would also rescale and invert, and refuse a spacing of 0.
    """
    bare, dtype = pydicom.Dataset(), np.dtype(storage.dtype)
    bare.SOPClassUID = uid.MultiFrameGrayscaleWordSecondaryCaptureImageStorage
    bare.SOPInstanceUID = uid.generate_uid()
    bare.SamplesPerPixel, bare.PhotometricInterpretation = 1, "MONOCHROME2"
    bare.NumberOfFrames, bare.Rows, bare.Columns = storage.frames, storage.rows, storage.columns
    bare.BitsAllocated, bare.PixelRepresentation = 8 * dtype.itemsize, int(dtype.kind == "i")
    bare.BitsStored, bare.HighBit = storage.bits, storage.bits - 1
    save(bare, stream := BytesIO(), storage.syntax)
    return stream.getvalue() + _START_OF_FRAGMENTS


def save(
    dataset: pydicom.Dataset, path: Path | BytesIO, syntax: str = uid.ExplicitVRLittleEndian
) -> None:
    """Write a DICOM file, in a way that pydicom 2 and 3 both take."""
    meta = pydicom.dataset.FileMetaDataset()
    meta.FileMetaInformationGroupLength = 0  # filled in as it is written
    meta.MediaStorageSOPClassUID = dataset.SOPClassUID
    meta.MediaStorageSOPInstanceUID = dataset.SOPInstanceUID
    meta.TransferSyntaxUID = uid.UID(syntax)
    pydicom.dataset.validate_file_meta(meta)
    dataset.preamble, dataset.file_meta = bytes(128), meta
    if pydicom.__version__ < "3":
        dataset.is_little_endian = syntax != uid.ExplicitVRBigEndian
        dataset.is_implicit_VR = syntax == uid.ImplicitVRLittleEndian
    dataset.save_as(path)
