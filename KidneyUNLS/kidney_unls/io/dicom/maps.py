"""Pixelwise maps as DICOM parametric maps, each a series in the patient's study."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path

import highdicom as hd
import numpy as np
from pydicom import Dataset
from pydicom.uid import MRImageStorage, generate_uid

from ... import __version__
from ...core.arrays import Array
from ...core.labels import KIDNEY_CODE, LEFT, RIGHT
from ...core.segmentation import Segmentation
from ...function.quantities import QUANTITIES
from .codes import concept_of, name_scheme, unit_of
from .derived import MAKER, Origin, code, equipment, item, referenced_series, source_purpose
from .pixels import save

_FIRST_SERIES_NUMBER = 902
_WINDOW_PERCENTILE = 99  # of the kidneys' values: a few failed fits must not darken the rest


def write_maps(
    origin: Origin, maps: Mapping[str, Array], frame: int, result: Segmentation, folder: Path
) -> None:
    """`maps` holds arrays (k, j, i) on `frame`, by their quantity's key."""
    folder.mkdir(exist_ok=True)
    stand_ins = [_stand_in(origin, k) for k in range(len(origin.positions))]
    for number, (key, given) in enumerate(maps.items()):
        values, quantity = np.nan_to_num(given).astype(np.float32), QUANTITIES[key]
        top = (
            max(float(np.percentile(values[values != 0], _WINDOW_PERCENTILE)), 1)
            if values.any()
            else 1.0
        )
        mapping = hd.pm.RealWorldValueMapping(
            quantity.name[:16].strip(),
            quantity.name,
            unit_of(key),
            (min(float(values.min()), 0.0), max(float(values.max()), top)),
            slope=1.0,
            intercept=0.0,
            quantity_definition=concept_of(key),
        )
        found = hd.pm.ParametricMap(
            stand_ins,
            values,
            generate_uid(),
            _FIRST_SERIES_NUMBER + number,
            generate_uid(),
            1,
            MAKER,
            MAKER,
            __version__,
            "0",
            contains_recognizable_visual_features=False,
            real_world_value_mappings=[mapping],
            window_center=top / 2,
            window_width=top,
            content_description=quantity.name,
            series_description=f"{quantity.name} (research only)",
        )
        found.update(origin.study | equipment(result.evidence.model_name))
        found.LossyImageCompression = origin.lossy
        kidney = code(KIDNEY_CODE[0], "SCT", KIDNEY_CODE[1])
        anatomy = item(AnatomicRegionSequence=kidney, FrameLaterality=_laterality(result))
        found.SharedFunctionalGroupsSequence[0].FrameAnatomySequence = [anatomy]
        found.ContentCreatorName = ""
        _set_planes(found, values, origin, frame)
        name_scheme(found)
        save(found, folder / f"{key}.dcm")


def _laterality(result: Segmentation) -> str:
    """Right, left or both; a lone transplant is unpaired."""
    labels = {kidney.label for kidney in result.evidence.kidneys}
    sides = [letter for label, letter in ((RIGHT, "R"), (LEFT, "L")) if label in labels]
    return "B" if len(sides) == 2 else "".join(sides) or "U"


def _set_planes(dataset: Dataset, values: Array, origin: Origin, frame: int) -> None:
    """With their true sources, and in rising order: dcmqi assumes it, and highdicom may reverse it."""
    sources = origin.references(frame)
    purpose = source_purpose(resampled=frame in origin.series.resampled_frames)
    dataset.pop("SourceImageSequence", None)
    dataset.pop("DimensionOrganizationType", None)
    dataset.ReferencedSeriesSequence = referenced_series(sources)
    dataset.FloatPixelData = values.astype("<f4").tobytes()
    for k, groups in enumerate(dataset.PerFrameFunctionalGroupsSequence):
        (source := sources[k].item()).update(purpose)
        groups.PlanePositionSequence = [item(ImagePositionPatient=origin.positions[k])]
        groups.FrameContentSequence = [item(DimensionIndexValues=k + 1)]
        groups.DerivationImageSequence = [
            item(
                SourceImageSequence=[source],
                DerivationCodeSequence=code("110001", "DCM", "Image Processing"),
            )
        ]


def _stand_in(origin: Origin, k: int) -> Dataset:
    """One slice as a classic image: highdicom cannot take one time point of an enhanced file."""
    return item(
        **origin.study,
        **origin.pixel_measures,
        SOPClassUID=MRImageStorage,
        SOPInstanceUID=generate_uid(),
        SeriesInstanceUID=origin.study["StudyInstanceUID"],
        Modality=origin.modality,
        Rows=origin.series.pixels.shape[2],
        Columns=origin.series.pixels.shape[3],
        ImagePositionPatient=origin.positions[k],
        ImageOrientationPatient=origin.orientation,
    )
