"""Chooses the DCE among an exam's acquisitions, and says why each other one is left out."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from .acquisition import Acquisition, moments_of
from .content import SIGNAL, Content
from .joining import FEWEST_DYNAMIC_FRAMES
from .likeness import why_apart, why_elsewhere

_CLEARLY_LONGER = 5  # times the frames: a time course beside a few phases in another plane
_TRACKER_STEP_S, _TRACKER_DURATION_S = 2.0, 120.0  # at most; it only waits for the bolus
_LEAST_SHARED_TIME = 0.5  # of each one's duration, for a slice acquired beside a slab
_CASE_FILE = "series.nii.gz"  # of a labelled case


def contenders(acquisitions: Sequence[Acquisition]) -> list[Acquisition]:
    """Those that may be the DCE. Exactly one needs no question."""
    if len(acquisitions) == 1:
        return list(acquisitions)
    suitable = [one for one in acquisitions if one.main.content in SIGNAL]
    dynamic = [one for one in suitable if one.frames > 1]
    if not dynamic:
        if any(one.frames > 1 and one.main.content is not Content.LABELS for one in acquisitions):
            return []
        return [one for one in suitable if one.main.description == _CASE_FILE] or suitable
    return [one for one in dynamic if not any(_why_worse(one, other) for other in dynamic)]


def arterial_slice(chosen: Acquisition, acquisitions: Sequence[Acquisition]) -> Acquisition | None:
    """The slice that was acquired beside the chosen one for the arterial input, if there is one."""
    beside = contenders([one for one in acquisitions if is_arterial_slice(one, chosen)])
    readable = [one for one in beside if not any(scan.fault for scan in one.scans)]
    return readable[0] if len(readable) == 1 else None


def is_arterial_slice(one: Acquisition, kidneys: Acquisition) -> bool:
    """A single slice that runs along with a slab, or an axial one with a slice in another plane."""
    ours, theirs = one.main, kidneys.main
    if ours.slices != 1 or ours.content not in SIGNAL or ours.study != theirs.study:
        return False
    if _is_processed(one) and not _is_processed(kidneys):
        return False
    if theirs.slices == 1 and (ours.plane != "axial" or theirs.plane == "axial"):
        return False
    # Without a baseline or delayed phase, which the slice need not accompany.
    dynamic = Acquisition((theirs,)) if theirs.frames > 1 else kidneys
    if one.times[0] is None or dynamic.times[0] is None:
        return (
            bool(one.series_numbers & kidneys.series_numbers) and one.frames == kidneys.frames > 1
        )
    start_s, own_s, other_s = start_after(one, dynamic), one.times[0][-1], dynamic.times[0][-1]
    shared_s = min(start_s + own_s, other_s) - max(start_s, 0)
    return bool(shared_s >= _LEAST_SHARED_TIME * max(own_s, other_s))


def start_after(one: Acquisition, other: Acquisition) -> float:
    """Seconds from the other's first frame to this one's; 0 if no clock tells them apart."""
    moments = moments_of([*one.scans, *other.scans])
    if moments is None:
        return 0.0
    starts = [own[0] for own in moments]
    return float(min(starts[: len(one.scans)]) - min(starts[len(one.scans) :]))


def why_left_out(one: Acquisition, chosen: Acquisition | None) -> str:
    """Empty, if nothing was chosen and nothing speaks against this one."""
    if fault := next((scan.fault for scan in one.scans if scan.fault), None):
        return fault.cause
    if one.main.content not in SIGNAL:
        return "It is not the kind of image in which the contrast's passage is measured."
    if chosen is None:
        return ""
    if one.frames > 1:
        return _why_worse(one, chosen) or "Another series was chosen."
    if apart := why_apart(chosen.main, one.main):
        return apart
    return "Its time or its name does not make it a phase of the series that was used."


def _why_worse(one: Acquisition, other: Acquisition) -> str | None:
    """Why `other` is the likelier DCE. None leaves the question open."""
    ours, theirs = one.main, other.main
    if ours.dicom_images is None and theirs.dicom_images is not None:
        return "The DICOM files are read instead."
    if one is other or ours.study != theirs.study:
        return None
    if is_arterial_slice(one, other):
        return "It is a single slice beside the kidneys' series."
    if _tracks_the_bolus(one) and theirs.slices > 1 and other.frames > 2:
        return "It is a short run of one slice, such as bolus tracking."
    if theirs.slices == 1 < ours.slices:  # a long run of one slice may be a test bolus
        outranked = one.frames == 2 < other.frames and not _tracks_the_bolus(other)
        outranked = outranked and not is_arterial_slice(other, one)
    else:
        outranked = (
            one.frames < FEWEST_DYNAMIC_FRAMES <= other.frames
            or other.frames >= _CLEARLY_LONGER * one.frames
        )
    if outranked:
        return "It has too few frames to be the dynamic series."
    if one.frames > other.frames:
        return None
    if _is_processed(one) and not _is_processed(other):
        return "It was computed from other images."
    if _rank(other) < _rank(one) and not why_elsewhere(ours, theirs):
        return f"The {theirs.content.value} images of the same acquisition are better suited."
    return None


def _is_processed(one: Acquisition) -> bool:
    """Derived from other images, in a way that the headers do not name."""
    return one.main.derived and one.main.content is Content.MAGNITUDE


def _rank(one: Acquisition) -> tuple[int, bool]:
    """Among images of one measurement, lowest is best. Siemens marks uncorrected distortion ND."""
    main = one.main
    return (SIGNAL.index(main.content), "ND" in main.image_type)


def _tracks_the_bolus(one: Acquisition) -> bool:
    times = one.times[0]
    return (
        one.main.slices == 1
        and times is not None
        and times[-1] <= _TRACKER_DURATION_S
        and bool(np.median(np.diff(times)) <= _TRACKER_STEP_S)
    )
