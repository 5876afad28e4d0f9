"""DICOM SEG: one series in the patient's study, with one object for each frame."""

from __future__ import annotations

import warnings
from functools import lru_cache
from pathlib import Path

import highdicom as hd
import numpy as np
import pydicom
from pydicom.sr.coding import Code
from pydicom.uid import generate_uid
from pydicom.valuerep import DSfloat

from ... import __version__
from ...core.arrays import Array
from ...core.labels import CATEGORY_CODE, KIDNEY_CODE, NAMES, SIDE_CODES
from ...core.segmentation import Segmentation
from ...core.series import LPS_TO_RAS, Series

_OF_THE_STUDY = (
    "PatientID",
    "PatientName",
    "PatientBirthDate",
    "PatientSex",
    "AccessionNumber",
    "StudyID",
    "StudyDate",
    "StudyTime",
    "ReferringPhysicianName",
    "StudyInstanceUID",
    "SeriesInstanceUID",
    "FrameOfReferenceUID",
)
_AI_FAMILY = Code("123110", "DCM", "Artificial Intelligence")


def write_dicom_seg(series: Series, result: Segmentation, folder: Path) -> None:
    assert series.dicom_images is not None
    folder.mkdir()
    labels = sorted({kidney.label for kidney in result.evidence.kidneys})
    header = lru_cache(maxsize=2)(
        lambda path: pydicom.dcmread(path, stop_before_pixels=True, force=True)
    )
    series_uid = generate_uid()
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # they quote the patient's name
        for frame, images in enumerate(series.dicom_images if labels else []):
            sources = [(header(path), index) for path, index in images]
            stand_ins = [_stand_in(source, k, series) for k, (source, _) in enumerate(sources)]
            seg = hd.seg.Segmentation(
                source_images=stand_ins,
                pixel_array=np.stack([result.labels[frame] == label for label in labels], axis=-1),
                segmentation_type=hd.seg.SegmentationTypeValues.BINARY,
                segment_descriptions=[
                    _describe(n, label, result) for n, label in enumerate(labels, 1)
                ],
                series_instance_uid=series_uid,
                series_number=900,
                sop_instance_uid=generate_uid(),
                instance_number=frame + 1,
                manufacturer="KidneyUNLS",
                manufacturer_model_name=result.evidence.model_name,
                software_versions=__version__,
                device_serial_number="0",
                series_description="KidneyUNLS (research only)",
                content_description=f"Frame {frame}, method {result.evidence.settings.method}",
            )
            seg.SpecificCharacterSet = "ISO_IR 192"
            _refer_to_sources(
                seg, {one.SOPInstanceUID: s for one, s in zip(stand_ins, sources, strict=True)}
            )
            seg.save_as(folder / f"frame_{frame:04d}.dcm")


def _describe(number: int, label: int, result: Segmentation) -> hd.seg.SegmentDescription:
    def code(value: str, meaning: str) -> Code:
        return Code(value, "SCT", meaning)

    description = hd.seg.SegmentDescription(
        number,
        NAMES[label],
        code(*CATEGORY_CODE),
        code(*KIDNEY_CODE),
        "SEMIAUTOMATIC" if result.evidence.corrected else "AUTOMATIC",
        hd.AlgorithmIdentificationSequence("KidneyUNLS", _AI_FAMILY, __version__),
    )
    if label in SIDE_CODES:
        side = hd.sr.CodedConcept.from_code(code(*SIDE_CODES[label]))
        description.SegmentedPropertyTypeCodeSequence[
            0
        ].SegmentedPropertyTypeModifierCodeSequence = [side]
    return description


def _stand_in(source: pydicom.Dataset, k: int, series: Series) -> pydicom.Dataset:
    """One slice as a classic image: highdicom cannot take one time point of an enhanced file."""

    def decimals(values: Array) -> list[DSfloat]:
        return [DSfloat(float(value), auto_format=True) for value in values]

    image = pydicom.Dataset()
    for name in _OF_THE_STUDY:
        value = str(source.get(name) or "")
        setattr(
            image,
            name,
            value or (generate_uid(entropy_srcs=[name, image.PatientID]) if "UID" in name else ""),
        )
    image.SOPClassUID, image.SOPInstanceUID = pydicom.uid.MRImageStorage, generate_uid()
    image.Modality = source.get("Modality") or "MR"
    image.Rows, image.Columns = series.pixels.shape[2:]
    lps, (thickness, between_rows, between_columns) = LPS_TO_RAS @ series.affine, series.spacing
    image.ImagePositionPatient = decimals((lps @ (0, 0, k, 1))[:3])
    image.ImageOrientationPatient = decimals(
        np.append(lps[:3, 0] / between_columns, lps[:3, 1] / between_rows)
    )
    image.PixelSpacing = decimals(series.spacing[1:])
    image.SliceThickness = DSfloat(float(thickness), auto_format=True)
    return image


def _refer_to_sources(
    dataset: pydicom.Dataset, sources: dict[str, tuple[pydicom.Dataset, int]]
) -> None:
    """Replace every reference to a stand-in by one to the real image, or frame of an image."""
    for element in dataset:
        if element.VR != "SQ":
            continue
        kept = {}
        for number, item in enumerate(element.value):
            key: object = number
            if item.get("ReferencedSOPInstanceUID") in sources:
                source, index = sources[item.ReferencedSOPInstanceUID]
                item.ReferencedSOPClassUID = source.SOPClassUID
                item.ReferencedSOPInstanceUID = key = source.SOPInstanceUID
                if (
                    "PerFrameFunctionalGroupsSequence" in source
                    and element.keyword == "SourceImageSequence"
                ):
                    item.ReferencedFrameNumber, key = index + 1, number
            _refer_to_sources(item, sources)
            kept[key] = item
        element.value = list(kept.values())
