"""Decodes a DICOM file's pixels, to the same values however they are stored."""

from __future__ import annotations

import tempfile
from io import BytesIO
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pydicom
from pydicom import uid

from ...core.arrays import Array
from ...core.errors import KidneyUNLSError
from ..sources import File
from .elements import UNDEFINED_LENGTH, Layout
from .header import Header

_PLAIN = ("", uid.ImplicitVRLittleEndian, uid.ExplicitVRLittleEndian)
_DAMAGED = "The file is truncated or damaged."


class Storage(NamedTuple):
    frames: int
    rows: int
    columns: int
    dtype: str
    bits: int  # of each value; the others may hold an overlay
    inverted: bool  # MONOCHROME1: the lowest value is white
    offset: int | None  # of the values, if they lie in the file as they are
    truncated: bool


def storage_of(header: Header, layout: Layout, file_bytes: int) -> Storage:
    frames, rows, columns, allocated = (
        int(header.number(name) or 1)
        for name in ("NumberOfFrames", "Rows", "Columns", "BitsAllocated")
    )
    if allocated not in (8, 16, 32):
        raise KidneyUNLSError(f"Its pixels have {allocated} bits, not 8, 16 or 32.")
    plain = layout.syntax in _PLAIN and layout.pixels_length != UNDEFINED_LENGTH
    needed = frames * rows * columns * allocated // 8
    return Storage(
        frames,
        rows,
        columns,
        f"<{'i' if header.number('PixelRepresentation') else 'u'}{allocated // 8}",
        min(int(header.number("BitsStored") or allocated), allocated),
        header.text("PhotometricInterpretation") == "MONOCHROME1",
        layout.pixels_at if plain else None,
        plain and min(layout.pixels_length, file_bytes - (layout.pixels_at or 0)) < needed,
    )


def stored_pixels(file: File, storage: Storage, index: int | None = None) -> Array:
    """The file's frames (n, rows, columns), before any rescaling; or only the one at `index`."""
    shape = (storage.frames if index is None else 1, storage.rows, storage.columns)
    if storage.offset is None:
        values = _decoded(file).astype(storage.dtype).reshape(-1, *shape[1:])
        values = values if index is None else values[index : index + 1]
    else:
        values = np.empty(shape, storage.dtype)
        with file.open("rb") as stream:
            stream.seek(storage.offset + (index or 0) * values.nbytes)
            if stream.readinto(values.data) < values.nbytes:  # type: ignore[attr-defined]
                raise KidneyUNLSError(_DAMAGED)
    if unused := 8 * values.itemsize - storage.bits:
        values <<= unused
        values >>= unused
    if storage.inverted:
        lowest = -(2 ** (storage.bits - 1)) if values.dtype.kind == "i" else 0
        values = (2**storage.bits - 1 + 2 * lowest) - values
    return values


def _decoded(file: File) -> Array:
    with file.open("rb") as stream:
        dataset = pydicom.dcmread(BytesIO(stream.read()), force=True)
    if "PixelData" not in dataset:  # pydicom drops what it cannot read to the end
        raise KidneyUNLSError(_DAMAGED)
    syntax = uid.UID(dataset.file_meta.get("TransferSyntaxUID", ""))
    if syntax in (uid.DeflatedExplicitVRLittleEndian, uid.ExplicitVRBigEndian):
        return dataset.pixel_array

    import SimpleITK as sitk  # its GDCM decodes every compression that scanners use

    # ITK would also rescale and invert, and refuse a spacing of 0. So it gets the pixels alone.
    bare = pydicom.Dataset(
        {tag: dataset[tag] for tag in map(pydicom.tag.Tag, _PIXEL_MODULE) if tag in dataset}
    )
    bare.PhotometricInterpretation = "MONOCHROME2"
    bare.SOPClassUID = uid.MultiFrameGrayscaleWordSecondaryCaptureImageStorage
    bare.SOPInstanceUID = uid.generate_uid()
    sitk.ProcessObject.SetGlobalWarningDisplay(False)
    with tempfile.TemporaryDirectory() as folder:
        save(bare, path := Path(folder, "pixels.dcm"), syntax)
        try:
            return sitk.GetArrayFromImage(sitk.ReadImage(str(path), imageIO="GDCMImageIO"))
        except RuntimeError as error:
            raise KidneyUNLSError(
                f"Its pixels, compressed as {syntax.name}, are damaged or cannot be decoded. "
                "Export it without compression."
            ) from error


_PIXEL_MODULE = (
    *("SamplesPerPixel", "NumberOfFrames", "Rows", "Columns", "BitsAllocated", "BitsStored"),
    *("HighBit", "PixelRepresentation", "PixelData"),
)


def save(dataset: pydicom.Dataset, path: Path, syntax: str = uid.ExplicitVRLittleEndian) -> None:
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
