"""Lists the 2D images in a DICOM file, classic or enhanced, from its header."""

from __future__ import annotations

from collections.abc import Hashable
from dataclasses import dataclass
from typing import NamedTuple

from ...core.errors import KidneyUNLSError
from ...core.times import time_of_day
from ..sources import File, size_of
from .elements import PREAMBLE_BYTES, Elements, is_dicom, read_layout
from .header import Header
from .kinds import KIND_TAGS, Kind, kind_of
from .pixels import Storage, storage_of

_IMAGE_CLASSES = tuple(
    f"1.2.840.10008.5.1.4.1.1.{end}" for end in ("2", "2.1", "2.2", "4", "4.1", "4.4")
)
# Where an enhanced file keeps what a classic one has at its top level. The later ones prevail.
_GROUPS = (
    "PhilipsFrame",
    "SiemensFrame",
    "PlanePositionSequence",
    "PlaneOrientationSequence",
    "PixelMeasuresSequence",
    "FrameContentSequence",
    "PixelValueTransformationSequence",
    "MRImageFrameTypeSequence",
    "CTImageFrameTypeSequence",
    "MREchoSequence",
    "MRTimingAndRelatedParametersSequence",
    "MRModifierSequence",
    "MRReceiveCoilSequence",
    "MRDiffusionSequence",
    "TemporalPositionSequence",
)
_SHARED, _PER_FRAME = "SharedFunctionalGroupsSequence", "PerFrameFunctionalGroupsSequence"


class Image(NamedTuple):
    file: File
    index_in_file: int
    storage: Storage
    series: str  # its UID
    kind: Kind
    position: tuple[float, ...] | None  # LPS
    orientation: tuple[float, ...] | None
    pixel_spacing: tuple[float, ...] | None
    thickness: float
    slope: float
    intercept: float
    philips_scale: float | None
    readings: dict[str, float]  # of clocks, in seconds, and of counters


@dataclass(frozen=True)
class NoImage:
    """A DICOM file that is no MR or CT image, or whose image is lost."""

    kind: Kind
    cause: str | None = None


def list_images(file: File, kinds: dict[Hashable, Kind]) -> list[Image] | NoImage:
    """No images, if it is no DICOM file. `kinds` remembers those of earlier files."""
    with file.open("rb") as stream:
        start = stream.read(PREAMBLE_BYTES + 4)
        if not is_dicom(start):
            if file.name.lower().endswith((".dcm", ".ima")) or not any(start[:PREAMBLE_BYTES]):
                raise KidneyUNLSError("The file is truncated, or is not DICOM.")
            return []
        layout = read_layout(stream, start)
    header = Header(layout.elements, layout.byte_order)

    def kind(own: Header) -> Kind:
        if (key := own.stored(KIND_TAGS)) not in kinds:
            kinds[key] = kind_of(own)
        return kinds[key]

    sop_class = header.text("SOPClassUID", "MediaStorageSOPClassUID")
    if (sop_class and sop_class not in _IMAGE_CLASSES) or (
        header.number("SamplesPerPixel") or 1
    ) != 1:
        return NoImage(kind(header))
    if layout.pixels_at is None or not all(kind(header).size):
        return NoImage(kind(header), "The file is truncated or damaged: it has no pixels.")
    storage = storage_of(header, layout, size_of(file))
    frames = [header]
    if per_frame := header.items(_PER_FRAME):
        shared = header.elements | _flattened(header.items(_SHARED))
        frames = [Header(shared | _flattened([groups]), header.byte_order) for groups in per_frame]
    if len(frames) != storage.frames:
        return NoImage(
            kind(header), "It holds several frames but does not say where each one lies."
        )
    return [_describe(file, n, storage, kind(own), own) for n, own in enumerate(frames)]


def _flattened(groups: list[Header]) -> Elements:
    items = (item for group in groups for name in _GROUPS for item in group.items(name)[:1])
    return {tag: one for item in items for tag, one in item.elements.items() if one[1]}


def _describe(file: File, index: int, storage: Storage, kind: Kind, header: Header) -> Image:
    number, text = header.number, header.text
    trigger_ms = number("TriggerTime")
    date_time = text("FrameAcquisitionDateTime", "AcquisitionDateTime")[len("YYYYMMDD") :]
    readings = {
        "AcquisitionDateTime": time_of_day(date_time),
        "AcquisitionTime": time_of_day(text("AcquisitionTime") or date_time),
        "TemporalPositionTimeOffset": number("TemporalPositionTimeOffset"),
        "dynamic scan begin time": number("PhilipsDynamicTime"),
        "TriggerTime": None if trigger_ms is None else trigger_ms / 1000,
        "ContentTime": time_of_day(text("ContentTime")),
        "SeriesTime": time_of_day(text("SeriesTime")),
        "TemporalPosition": number("TemporalPositionIndex", "TemporalPositionIdentifier"),
        "AcquisitionNumber": number("AcquisitionNumber"),
        "InstanceNumber": (number("InstanceNumber") or 0) + index / 1e6,
    }
    spacing = header.numbers("PixelSpacing", 2)
    return Image(
        file,
        index,
        storage,
        text("SeriesInstanceUID"),
        kind,
        header.numbers("ImagePositionPatient", 3),
        header.numbers("ImageOrientationPatient", 6),
        spacing if spacing and min(spacing) > 0 else None,
        abs(number("SliceThickness") or number("SpacingBetweenSlices") or 1),
        number("RescaleSlope") or 1,
        number("RescaleIntercept") or 0,
        number("PhilipsScale"),
        {name: value for name, value in readings.items() if value is not None},
    )
