"""The measurements as a DICOM structured report (TID 1500) that refers to the SEG."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import highdicom as hd
from pydicom.sr.coding import Code
from pydicom.uid import generate_uid

from ... import __version__
from ...core.labels import KEYS, KIDNEY_CODE, NAMES, RESEARCH_ONLY, SIDE_CODES
from ...core.segmentation import Segmentation
from ...function.measurement import Measurement, measurements_of
from .codes import concept_of, name_scheme, own_code, unit_of
from .derived import MAKER, Origin, Reference, equipment, item
from .pixels import save
from .seg import segments_of

_SERIES_NUMBER = 901
_COMMENT = Code("121106", "DCM", "Comment")
_PROCEDURES = {
    "MR": Code("25056-3", "LN", "MRI unspecified body region"),
    "CT": Code("25045-6", "LN", "CT unspecified body region"),
}
_SPARE_DECIMALS = 2  # beyond those shown, so that sums of the numbers are not off


def write_report(
    origin: Origin,
    result: Segmentation,
    numbers: Mapping[str, Any],
    frame: int,
    seg: Reference,
    path: Path,
) -> None:
    """One group of measurements for each kidney. `seg` is the object of the frame measured."""
    sources = list({one.sop_instance: one for one in origin.references(frame)}.values())
    device = hd.sr.DeviceObserverIdentifyingAttributes(generate_uid(entropy_srcs=[MAKER]), MAKER)
    groups = []
    for label, segment in segments_of(result).items():
        measured = (
            measurements_of(numbers, KEYS[label]) if KEYS[label] in numbers["kidneys"] else {}
        )
        group = _group(label, segment, measured, seg, sources[0].series)
        for text in _comments(label, result, numbers):
            group[0].ContentSequence.append(hd.sr.TextContentItem(_COMMENT, text, "CONTAINS"))
        groups.append(group)
    content = hd.sr.MeasurementReport(
        hd.sr.ObservationContext(
            observer_device_context=hd.sr.ObserverContext(Code("121007", "DCM", "Device"), device)
        ),
        _PROCEDURES.get(origin.modality, _PROCEDURES["MR"]),
        imaging_measurements=groups,
    )
    evidence = [
        item(
            **origin.study,
            SeriesInstanceUID=one.series,
            SOPClassUID=one.sop_class,
            SOPInstanceUID=one.sop_instance,
        )
        for one in (seg, *sources)
    ]
    report = hd.sr.EnhancedSR(
        evidence,
        content[0],
        generate_uid(),
        _SERIES_NUMBER,
        generate_uid(),
        1,
        is_complete=True,
        series_description=f"{MAKER} measurements (research only)",
    )
    report.update(origin.study | equipment(result.evidence.model_name))
    del report.FrameOfReferenceUID, report.PositionReferenceIndicator  # a report lies nowhere
    name_scheme(report)
    save(report, path)


def _group(
    label: int, segment: int, measured: dict[str, Measurement], seg: Reference, source_series: str
) -> Any:
    kidney = Code(KIDNEY_CODE[0], "SCT", KIDNEY_CODE[1])
    side = Code(SIDE_CODES[label][0], "SCT", SIDE_CODES[label][1]) if label in SIDE_CODES else None
    return hd.sr.VolumetricROIMeasurementsAndQualitativeEvaluations(
        hd.sr.TrackingIdentifier(generate_uid(), NAMES[label]),
        referenced_segment=hd.sr.ReferencedSegment(
            seg.sop_class,
            seg.sop_instance,
            segment,
            source_series=hd.sr.SourceSeriesForSegmentation(source_series),
        ),
        finding_type=kidney,
        finding_sites=[hd.sr.FindingSite(kidney, laterality=side)],
        algorithm_id=hd.sr.AlgorithmIdentification(MAKER, __version__),
        measurements=[number for one in measured.values() for number in _numbers(one)],
    )


def _numbers(measurement: Measurement) -> Iterator[Any]:
    """Its value and the ends of its interval; nothing if it could not be measured."""
    if measurement.value is None:
        return
    key, quantity = measurement.key, measurement.quantity
    values = [(concept_of(key), measurement.value)]
    for end, value in zip(("lower", "upper"), measurement.interval or (), strict=False):
        values.append((own_code(f"{key}_{end}", f"{quantity.name}, {end} 95% limit"), value))
    for concept, value in values:
        rounded = round(float(value), quantity.decimals + _SPARE_DECIMALS)
        yield hd.sr.Measurement(concept, rounded, unit_of(key))


def _comments(label: int, result: Segmentation, numbers: Mapping[str, Any]) -> list[str]:
    """The quality flags that bear on a kidney, which must travel with its numbers."""
    own = [one for one in result.evidence.flags if one.label in (None, label)]
    flags = [one.reason for one in own if one.frame is None]
    if frames := sorted({one.frame for one in own if one.frame is not None}):
        flags.append(f"Check the outlines on these frames: {', '.join(map(str, frames))}.")
    flags += [one["message"] for one in numbers["flags"] if one["kidney"] in (None, KEYS[label])]
    review = "The outlines were reviewed." if result.reviewed else "The outlines were not reviewed."
    return [*dict.fromkeys(flags), f"{review} {RESEARCH_ONLY}"]
