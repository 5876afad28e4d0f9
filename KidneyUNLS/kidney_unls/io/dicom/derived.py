"""What our DICOM objects take from the images that they derive from: patient, study and place."""

from __future__ import annotations

import re
from collections.abc import Iterable
from datetime import datetime
from typing import Any, NamedTuple

import numpy as np
from pydicom import Dataset
from pydicom.uid import CTImageStorage, MRImageStorage, generate_uid
from pydicom.valuerep import format_number_as_ds

from ... import __version__
from ...core.errors import KidneyUNLSError, reading
from ...core.series import LPS_TO_RAS, Series
from ..pseudonyms import pseudonym_of
from ..sources import File, ZipMember, path_of
from .elements import read_layout
from .header import Header
from .kinds import date_of, kind_of

MAKER = "KidneyUNLS"
_COPIED = (
    *("PatientName", "PatientID", "AccessionNumber", "StudyID", "ReferringPhysicianName"),
    *("StudyInstanceUID", "FrameOfReferenceUID", "PositionReferenceIndicator"),
)
_COPIED_IF_PRESENT = (
    "IssuerOfPatientID",
    "StudyDescription",
    "PatientIdentityRemoved",
    "DeidentificationMethod",
)
_TIME = re.compile(r"([01]\d|2[0-3])([0-5]\d([0-5]\d(\.\d{1,6})?)?)?")


class Reference(NamedTuple):
    """To one source image."""

    series: str
    sop_class: str
    sop_instance: str
    frame_number: int | None  # within a multi-frame object

    def item(self, *, whole: bool = False) -> Dataset:
        return item(
            ReferencedSOPClassUID=self.sop_class,
            ReferencedSOPInstanceUID=self.sop_instance,
            **(
                {}
                if whole or self.frame_number is None
                else {"ReferencedFrameNumber": self.frame_number}
            ),
        )


class Origin:
    """The DICOM images of a series. Their headers are read again as they are needed."""

    def __init__(self, series: Series) -> None:
        if not series.dicom_images:
            raise KidneyUNLSError(
                "DICOM objects refer to their source images, so they need DICOM input."
            )
        self.series, self._images = series, series.dicom_images
        self._references: dict[File, Reference] = {}
        on_grid = min(set(range(series.frames)) - set(series.resampled_frames))
        header = _header(self._images[on_grid][0][0])
        now = series.pseudonym and pseudonym_of(kind_of(header).patient)
        if series.pseudonym and now and now.is_another_patient(series.pseudonym):
            raise KidneyUNLSError(
                "The DICOM files that were read have been replaced by another patient's."
            )
        self.modality = header.text("Modality") or "MR"
        self.lossy = "01" if header.text("LossyImageCompression") == "01" else "00"
        self.study = _study(header)

        lps = LPS_TO_RAS @ series.affine
        along_row, down = (lps[:3, :2] / series.spacing[:0:-1]).T
        self.orientation = _decimals([*along_row, *down])
        self.positions = [_decimals(lps[:3] @ (0, 0, k, 1)) for k in range(series.pixels.shape[1])]
        (between_slices,) = _decimals([abs(np.cross(along_row, down) @ lps[:3, 2])])
        self.pixel_measures = {
            "PixelSpacing": _decimals(series.spacing[1:]),
            "SliceThickness": between_slices,
            "SpacingBetweenSlices": between_slices,
        }

    def references(self, frame: int) -> list[Reference]:
        """To the image of each slice."""
        found = []
        for file, index in self._images[frame]:
            if file not in self._references:
                header = _header(file)
                names = ("SeriesInstanceUID", "SOPClassUID", "SOPInstanceUID")
                series, sop_class, instance = (
                    header.text(name) or generate_uid() for name in names
                )
                self._references[file] = Reference(series, sop_class, instance, None)
            reference = self._references[file]
            is_classic = reference.sop_class in (MRImageStorage, CTImageStorage)
            found.append(reference if is_classic else reference._replace(frame_number=index + 1))
        return found

    def close(self) -> None:
        for file in {self._images[0][0][0], *self._references}:
            if isinstance(file, ZipMember):
                file.archive.close()


def item(**attributes: Any) -> Dataset:
    dataset = Dataset()
    for name, value in attributes.items():
        setattr(dataset, name, value)
    return dataset


def code(value: str, scheme: str, meaning: str) -> list[Dataset]:
    """A code sequence."""
    return [item(CodeValue=value, CodingSchemeDesignator=scheme, CodeMeaning=meaning)]


def source_purpose(*, resampled: bool) -> Dataset:
    """What an item of a Source Image Sequence holds beside its reference."""
    return item(
        SpatialLocationsPreserved="NO" if resampled else "YES",
        PurposeOfReferenceCodeSequence=code(
            "121322", "DCM", "Source image for image processing operation"
        ),
    )


def referenced_series(references: Iterable[Reference]) -> list[Dataset]:
    """The Referenced Series Sequence, with each object once."""
    by_series: dict[str, dict[str, Reference]] = {}
    for one in references:
        by_series.setdefault(one.series, {})[one.sop_instance] = one
    return [
        item(
            SeriesInstanceUID=series,
            ReferencedInstanceSequence=[one.item(whole=True) for one in instances.values()],
        )
        for series, instances in by_series.items()
    ]


def equipment(model_name: str) -> dict[str, str]:
    """Who made an object, and when."""
    now = datetime.now().astimezone()
    return {
        "SpecificCharacterSet": "ISO_IR 192",
        "Manufacturer": MAKER,
        "ManufacturerModelName": model_name[:64],
        "SoftwareVersions": __version__,
        "DeviceSerialNumber": "0",
        "ContentDate": f"{now:%Y%m%d}",
        "ContentTime": f"{now:%H%M%S}",
    }


def _header(file: File) -> Header:
    with reading(path_of(file)), file.open("rb") as stream:
        layout = read_layout(stream)
    return Header(layout.elements, layout.byte_order)


def _study(header: Header) -> dict[str, str]:
    """The patient's and the study's attributes. A value that the standard forbids is mended or left empty."""
    study = {name: header.text(name) for name in _COPIED}
    study |= {name: text for name in _COPIED_IF_PRESENT if (text := header.text(name))}
    if study.get("PatientIdentityRemoved") == "YES":
        study.setdefault("DeidentificationMethod", "As the source images")
    for name in ("StudyInstanceUID", "FrameOfReferenceUID"):
        study[name] = study[name] or generate_uid()
    for name in ("PatientBirthDate", "StudyDate"):
        day = date_of(header.text(name))
        study[name] = day.isoformat().replace("-", "") if day else ""
    time, sex = header.text("StudyTime").replace(":", ""), header.text("PatientSex").upper()[:1]
    study["StudyTime"] = time if _TIME.fullmatch(time) else ""
    study["PatientSex"] = sex if sex in ("M", "F", "O") else ""
    return study


def _decimals(values: Iterable[float]) -> list[str]:
    return [format_number_as_ds(round(float(value), 8) + 0.0) for value in values]
