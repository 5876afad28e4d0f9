"""DICOM SEG: one series in the patient's study, with one object for each frame.

It is written with pydicom alone. The objects differ in little but their pixels and references, so
all else is encoded once; and the highdicom that fits Slicer 5.10 cannot write a SEG.
"""

from __future__ import annotations

import struct
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from pydicom import Dataset
from pydicom.filebase import DicomBytesIO
from pydicom.filewriter import write_dataset
from pydicom.uid import SegmentationStorage, generate_uid

from ... import __version__
from ...core.labels import CATEGORY_CODE, KIDNEY_CODE, NAMES, SIDE_CODES
from ...core.segmentation import Segmentation
from .derived import (
    MAKER,
    Origin,
    Reference,
    code,
    equipment,
    item,
    referenced_series,
    source_purpose,
)
from .header import tag_of
from .pixels import save

_SERIES_NUMBER = 900
_ITEM = (0xFFFE, 0xE000)


def segments_of(result: Segmentation) -> dict[int, int]:
    """Each label's segment number."""
    labels = sorted({kidney.label for kidney in result.evidence.kidneys})
    return {label: number for number, label in enumerate(labels, 1)}


def write_seg(origin: Origin, result: Segmentation, folder: Path) -> list[Reference]:
    """Returns a reference to each frame's object. Without a kidney there are none."""
    folder.mkdir(exist_ok=True)
    if not (segments := segments_of(result)):
        return []
    seg, written = _shared(origin, result, segments), []
    derivation = _encoded(DerivationCodeSequence=code("113076", "DCM", "Segmentation"))
    purposes = {moved: _encoded(source_purpose(resampled=moved)) for moved in (False, True)}

    @cache
    def place(segment: int, k: int) -> bytes:
        return _encoded(
            FrameContentSequence=[item(DimensionIndexValues=[segment, k + 1])],
            PlanePositionSequence=[item(ImagePositionPatient=origin.positions[k])],
            SegmentIdentificationSequence=[item(ReferencedSegmentNumber=segment)],
        )

    for frame, labels in enumerate(result.labels):
        sources, purpose = (
            origin.references(frame),
            purposes[frame in origin.series.resampled_frames],
        )
        planes = [
            (label, int(k))
            for label in segments
            for k in np.flatnonzero((labels == label).any(axis=(1, 2)))
        ] or [(min(segments), 0)]  # an object has at least one plane
        derived_from = {
            k: _sequence(
                "DerivationImageSequence",
                [
                    _sequence("SourceImageSequence", [_encoded(sources[k].item()) + purpose])
                    + derivation
                ],
            )
            for k in {k for _, k in planes}
        }
        seg.SOPInstanceUID, seg.InstanceNumber = generate_uid(), frame + 1
        seg.NumberOfFrames = len(planes)
        seg.ContentDescription = f"Frame {frame}, method {result.evidence.settings.method}"
        seg.ReferencedSeriesSequence = referenced_series(sources)
        save(seg, path := folder / f"frame_{frame:04d}.dcm")
        bits = np.packbits([labels[k] == label for label, k in planes], bitorder="little").tobytes()
        with path.open("ab") as stream:  # these two attributes come last
            groups = [derived_from[k] + place(segments[label], k) for label, k in planes]
            stream.write(_sequence("PerFrameFunctionalGroupsSequence", groups))
            stream.write(_element("PixelData", b"OB", bits + bytes(len(bits) % 2)))
        written.append(Reference(seg.SeriesInstanceUID, seg.SOPClassUID, seg.SOPInstanceUID, None))
    return written


def _shared(origin: Origin, result: Segmentation, segments: dict[int, int]) -> Dataset:
    organisation = generate_uid()
    dimensions = {
        "ReferencedSegmentNumber": "SegmentIdentificationSequence",
        "ImagePositionPatient": "PlanePositionSequence",
    }
    return item(
        **origin.study,
        **equipment(result.evidence.model_name),
        SOPClassUID=SegmentationStorage,
        Modality="SEG",
        SeriesInstanceUID=generate_uid(),
        SeriesNumber=_SERIES_NUMBER,
        SeriesDescription=f"{MAKER} (research only)",
        ImageType=["DERIVED", "PRIMARY"],
        ContentLabel="KIDNEYS",
        ContentCreatorName="",
        SegmentationType="BINARY",
        SegmentsOverlap="NO",
        LossyImageCompression=origin.lossy,
        SamplesPerPixel=1,
        PhotometricInterpretation="MONOCHROME2",
        Rows=result.labels.shape[2],
        Columns=result.labels.shape[3],
        BitsAllocated=1,
        BitsStored=1,
        HighBit=0,
        PixelRepresentation=0,
        DimensionOrganizationSequence=[item(DimensionOrganizationUID=organisation)],
        DimensionIndexSequence=[
            item(
                DimensionOrganizationUID=organisation,
                DimensionIndexPointer=tag_of(index),
                FunctionalGroupPointer=tag_of(group),
                DimensionDescriptionLabel=index,
            )
            for index, group in dimensions.items()
        ],
        SegmentSequence=[_segment(number, label, result) for label, number in segments.items()],
        SharedFunctionalGroupsSequence=[
            item(
                PlaneOrientationSequence=[item(ImageOrientationPatient=origin.orientation)],
                PixelMeasuresSequence=[item(**origin.pixel_measures)],
            )
        ],
    )


def _segment(number: int, label: int, result: Segmentation) -> Dataset:
    def snomed(value: str, meaning: str) -> list[Dataset]:
        return code(value, "SCT", meaning)

    kidney = snomed(*KIDNEY_CODE)
    if label in SIDE_CODES:
        kidney[0].SegmentedPropertyTypeModifierCodeSequence = snomed(*SIDE_CODES[label])
    return item(
        SegmentNumber=number,
        SegmentLabel=NAMES[label],
        SegmentedPropertyCategoryCodeSequence=snomed(*CATEGORY_CODE),
        SegmentedPropertyTypeCodeSequence=kidney,
        SegmentAlgorithmType="SEMIAUTOMATIC" if result.evidence.corrected else "AUTOMATIC",
        SegmentAlgorithmName=MAKER,
        SegmentationAlgorithmIdentificationSequence=[
            item(
                AlgorithmFamilyCodeSequence=code("123110", "DCM", "Artificial Intelligence"),
                AlgorithmName=MAKER,
                AlgorithmVersion=__version__,
            )
        ],
    )


def _encoded(dataset: Dataset | None = None, **attributes: Any) -> bytes:
    stream = DicomBytesIO()
    stream.is_little_endian, stream.is_implicit_VR = True, False
    write_dataset(stream, item(**attributes) if dataset is None else dataset)
    return stream.getvalue()


def _sequence(name: str, items: list[bytes]) -> bytes:
    """From items that are encoded already (PS3.5 section 7.5)."""
    return _element(
        name, b"SQ", b"".join(struct.pack("<HHI", *_ITEM, len(one)) + one for one in items)
    )


def _element(name: str, vr: bytes, value: bytes) -> bytes:
    return struct.pack("<HH2s2xI", *divmod(tag_of(name), 0x10000), vr, len(value)) + value
