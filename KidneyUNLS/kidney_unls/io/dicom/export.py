"""Writes results back into the patient's study, for the PACS."""

from __future__ import annotations

import warnings
from collections.abc import Collection
from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING

from ...core.segmentation import Segmentation
from ...core.series import Series
from ..layout import DICOM_EXTRAS
from .derived import Origin
from .seg import write_seg

if TYPE_CHECKING:
    from ...function.measure import Function


def write_dicom(
    series: Series, result: Segmentation, function: Function, folder: Path, kinds: Collection[str]
) -> None:
    """Write each of `kinds` to its sub-folder. A report brings the SEG that it refers to."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # they quote the patient's name
        with closing(Origin(series)) as origin:
            segs = []
            if "dicom-seg" in kinds or "dicom-sr" in kinds:
                segs = write_seg(origin, result, folder / DICOM_EXTRAS["dicom-seg"])
            if "dicom-sr" in kinds and segs:
                from .report import write_report  # highdicom takes a while to import

                (own := folder / DICOM_EXTRAS["dicom-sr"]).mkdir(exist_ok=True)
                seg = segs[function.frame]
                write_report(
                    origin, result, function.numbers, function.frame, seg, own / "measurements.dcm"
                )
            if "dicom-maps" in kinds and function.maps:
                from .maps import write_maps

                own = folder / DICOM_EXTRAS["dicom-maps"]
                write_maps(origin, function.maps, function.frame, result, own)
