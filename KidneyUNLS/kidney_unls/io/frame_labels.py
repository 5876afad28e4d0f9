"""What Slicer's frame labels say about time, in files and in the scene alike."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

import numpy as np

from ..core.errors import KidneyUNLSError
from ..core.series import Protocol
from ..core.times import UNKNOWN, Times, credible

SECONDS = {"s": 1.0, "sec": 1.0, "ms": 1e-3, "msec": 1e-3, "usec": 1e-6, "min": 60.0}
_NOT_TIME = ("echo", "flip", "repetition", "inversion", "b-value", "b value", "bvalue", "cardiac")


def from_multivolume(attributes: Mapping[str, str], frames: int) -> Times:
    """Times from the `MultiVolume.*` attributes."""
    tag = attributes.get("MultiVolume.FrameIdentifyingDICOMTagName", "")
    labels = attributes.get("MultiVolume.FrameLabels", "").split(",")
    unit = attributes.get("MultiVolume.FrameIdentifyingDICOMTagUnits", "")
    times, source = from_index(tag, unit, labels, frames)
    # With nothing better, Slicer's importer counts repetition times and calls them "Time".
    repetition_s = protocol_of(attributes).tr_s or 0
    if times is not None and tag == "Time" and np.allclose(np.diff(times), repetition_s):
        return UNKNOWN
    return times, source


def from_index(name: str, unit: str, values: Sequence[str], frames: int) -> Times:
    """Times from a sequence's index. Refuses frames that are not steps in time."""
    if any(word in name.lower() for word in _NOT_TIME) and frames > 1:
        raise KidneyUNLSError(f"Its frames differ in {name}, not in time, so it is no DCE series.")
    if "time" not in name.lower() or unit not in SECONDS or len(values) != frames:
        return UNKNOWN
    try:
        numbers = np.array(values, float)
    except ValueError:  # an index may be text
        return UNKNOWN
    if np.array_equal(numbers, np.arange(frames)):  # a new sequence calls its count "time" in "s"
        return UNKNOWN
    return credible((numbers - numbers[0]) * SECONDS[unit], f"Slicer's frame labels ({name})")


def protocol_of(attributes: Mapping[str, str]) -> Protocol:
    """The flip angle and repetition time among the `MultiVolume.*` attributes."""
    flip_deg, tr_ms = (
        float(attributes.get(f"MultiVolume.DICOM.{name}") or 0)
        for name in ("FlipAngle", "RepetitionTime")
    )
    return Protocol(flip_deg=flip_deg or None, tr_s=tr_ms / 1000 or None)
