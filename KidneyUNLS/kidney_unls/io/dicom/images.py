"""Lists the 2D images in DICOM files, classic or enhanced, and decodes their pixels."""

from __future__ import annotations

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pydicom
from pydicom.valuerep import TM

from ...core.arrays import Array
from ...core.errors import KidneyUNLSError

_IMAGE_CLASSES = tuple(
    f"1.2.840.10008.5.1.4.1.1.{end}" for end in ("2", "2.1", "2.2", "4", "4.1", "4.4")
)
_PHILIPS_FRAME, _PHILIPS_SCALE = 0x2005140F, 0x2005100E
# Where an enhanced file keeps what a classic one has at its top level.
_GROUPS = (
    "PlanePositionSequence",
    "PlaneOrientationSequence",
    "PixelMeasuresSequence",
    "FrameContentSequence",
    "PixelValueTransformationSequence",
    "MRImageFrameTypeSequence",
    "MREchoSequence",
    "MRTimingAndRelatedParametersSequence",
    "MRDiffusionSequence",
    "TemporalPositionSequence",
    _PHILIPS_FRAME,
)


@dataclass(frozen=True)
class Kind:
    """What all images of one dynamic series share."""

    study: str
    size: tuple[int, int]
    image_type: tuple[str, ...]
    contrast: tuple[tuple[str, float], ...]
    title: str  # the description without its digits, which may count the time points


@dataclass(frozen=True, eq=False)
class Image:
    path: Path
    index: int  # within the file
    dataset: pydicom.Dataset
    series: str
    kind: Kind
    position: Array | None  # LPS
    orientation: Array | None
    pixel_spacing: Array | None
    thickness: float
    slope: float
    intercept: float
    philips_scale: float | None
    clocks: dict[str, float]  # seconds, by attribute
    counters: dict[str, float]


def list_images(path: Path) -> list[Image]:
    """The MR or CT images in a file; none if it is something else."""
    with path.open("rb") as stream:
        start = stream.read(132)
    if start[128:] != b"DICM" and start[:2] != b"\x08\x00":  # old files lack the preamble
        if path.suffix.lower() in (".dcm", ".ima") or (start and not any(start[:128])):
            raise KidneyUNLSError("The file is truncated, or is not DICOM.")
        return []
    dataset = pydicom.dcmread(path, defer_size=2048, force=True)
    kind = dataset.get("SOPClassUID") or dataset.file_meta.get("MediaStorageSOPClassUID")
    if kind is not None and kind not in _IMAGE_CLASSES:
        return []
    if "PixelData" not in dataset:
        raise KidneyUNLSError("The file is truncated: it has no pixels.")
    if dataset.get("SamplesPerPixel", 1) != 1:
        return []
    shared = _items(dataset.get("SharedFunctionalGroupsSequence", [])[:1])
    per_frame = dataset.get("PerFrameFunctionalGroupsSequence") or [pydicom.Dataset()]
    if len(per_frame) != int(dataset.get("NumberOfFrames") or 1):
        raise KidneyUNLSError("It holds several frames but does not say where each one lies.")
    return [
        _describe(path, index, dataset, [*_items([groups]), *shared, dataset])
        for index, groups in enumerate(per_frame)
    ]


def stored_pixels(image: Image) -> Array:
    """All frames (n, rows, columns) of the image's file, before any rescaling."""
    dataset = image.dataset
    if "TransferSyntaxUID" not in dataset.file_meta:
        dataset.file_meta.TransferSyntaxUID = pydicom.uid.ImplicitVRLittleEndian
    if not dataset.file_meta.TransferSyntaxUID.is_compressed:
        # A copy takes the pixels and their cache, so the listing does not grow to hold them.
        return np.reshape(dataset.copy().pixel_array, (-1, *image.kind.size))

    import SimpleITK as sitk  # its GDCM decodes every compression that scanners use

    sitk.ProcessObject.SetGlobalWarningDisplay(False)
    rescaled = sitk.GetArrayFromImage(sitk.ReadImage(str(image.path), imageIO="GDCMImageIO"))
    first = list_images(image.path)[0] if image.index else image  # GDCM applied this one's scale
    stored = np.rint((rescaled - first.intercept) / first.slope)
    dtype = f"{'i' if dataset.PixelRepresentation else 'u'}{dataset.BitsAllocated // 8}"
    return np.reshape(stored.astype(dtype), (-1, *image.kind.size))


def _items(groups: list[pydicom.Dataset]) -> list[pydicom.Dataset]:
    sequences = (group[name] for group in groups for name in _GROUPS if name in group)
    return [sequence.value[0] for sequence in sequences if sequence.VR == "SQ" and sequence.value]


def _describe(
    path: Path, index: int, dataset: pydicom.Dataset, sources: list[pydicom.Dataset]
) -> Image:
    def value(*names: str | int) -> Any:
        for name in names:
            tag = name if isinstance(name, int) else pydicom.datadict.keyword_dict[name]
            for source in sources:
                if tag in source.keys() and (found := source[tag].value) not in (None, ""):  # noqa: SIM118
                    return found
        return None

    def numbers(name: str) -> Array | None:
        return None if (found := value(name)) is None else np.array(found, float)

    contrast = {
        "TE": value("EffectiveEchoTime", "EchoTime"),
        "flip angle": value("FlipAngle"),
        "TI": value("InversionTime"),
        "b": value("DiffusionBValue"),
    }
    date_time = value("FrameAcquisitionDateTime", "AcquisitionDateTime")
    acquired = (date_time and re.split("[+-]", date_time)[0][8:]) or value("AcquisitionTime")
    trigger = value("TriggerTime")
    clocks = {
        "AcquisitionTime": _time_of_day(acquired),
        "TemporalPositionTimeOffset": value("TemporalPositionTimeOffset"),
        "TriggerTime": None if trigger is None else trigger / 1000,
        "ContentTime": _time_of_day(dataset.get("ContentTime")),
    }
    counters = {
        "TemporalPosition": value("TemporalPositionIndex", "TemporalPositionIdentifier"),
        "AcquisitionNumber": value("AcquisitionNumber"),
        "SeriesNumber": value("SeriesNumber"),
        "InstanceNumber": (dataset.get("InstanceNumber") or 0) + index / 1e6,
    }
    scale = value(_PHILIPS_SCALE) if "philips" in str(value("Manufacturer")).lower() else None
    if isinstance(scale, bytes):  # a private tag loses its type on the way through some archives
        scale = np.frombuffer(scale, "<f4")[0]
    return Image(
        path=path,
        index=index,
        dataset=dataset,
        series=value("SeriesInstanceUID") or "",
        kind=Kind(
            study=value("StudyInstanceUID") or "",
            size=(dataset.Rows, dataset.Columns),
            image_type=tuple(np.atleast_1d(value("FrameType", "ImageType") or []).tolist()),
            contrast=tuple((name, round(float(n), 1)) for name, n in contrast.items() if n),
            title=re.sub(r"[\d.\s]+", "", value("SeriesDescription") or ""),
        ),
        position=numbers("ImagePositionPatient"),
        orientation=numbers("ImageOrientationPatient"),
        pixel_spacing=numbers("PixelSpacing"),
        thickness=abs(float(value("SliceThickness", "SpacingBetweenSlices") or 1)),
        slope=float(value("RescaleSlope") or 1),
        intercept=float(value("RescaleIntercept") or 0),
        philips_scale=float(scale) if scale else None,
        clocks={name: float(n) for name, n in clocks.items() if n is not None},
        counters={name: float(n) for name, n in counters.items() if n is not None},
    )


def _time_of_day(text: str | None) -> float | None:
    time = TM(str(text or "").replace(":", "").strip())
    if time is None:
        return None
    return time.hour * 3600 + time.minute * 60 + time.second + time.microsecond / 1e6
