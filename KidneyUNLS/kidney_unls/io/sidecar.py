"""The JSON file that BIDS and dcm2niix put beside a NIfTI file."""

from __future__ import annotations

import json
from dataclasses import replace
from typing import Any

import numpy as np

from ..core.times import UNKNOWN, credible, time_of_day
from .exam.scan import Contrast, Scan

_FRAME_TIMES = ("FrameTimesStart", "VolumeTiming")
_LONGEST_EXCITATION_TR_MS = 400.0  # a longer "RepetitionTime" is the time between volumes


def with_sidecar(scan: Scan, stem: str) -> Scan:
    """The scan with its sidecar's times and settings. Its header's step may be only their mean."""
    try:
        with scan.files[0].with_name(f"{stem}.json").open("rb") as stream:
            return _described(scan, json.load(stream))
    except FileNotFoundError:
        return scan
    except (OSError, ValueError, TypeError, AttributeError):
        note = "The JSON file beside the images cannot be read, so the frame times are unknown."
        return replace(scan, times=UNKNOWN, notes=(note,) * (scan.frames > 1))


def _described(scan: Scan, fields: dict[str, Any]) -> Scan:
    def number(name: str, factor: float = 1) -> float | None:
        value = fields.get(name)
        return round(value * factor, 4) if isinstance(value, int | float) and value > 0 else None

    tr_ms = number("RepetitionTimeExcitation", 1000) or number("RepetitionTime", 1000)
    contrast = Contrast(
        te_ms=number("EchoTime", 1000),
        tr_ms=tr_ms if tr_ms and tr_ms < _LONGEST_EXCITATION_TR_MS else None,
        ti_ms=number("InversionTime", 1000),
        flip_deg=number("FlipAngle"),
        field_strength_t=number("MagneticFieldStrength"),
        receiver=(fields.get("ReceiveCoilName"),),
    )
    times, notes = scan.times, scan.notes
    if (key := next((key for key in _FRAME_TIMES if key in fields), None)) and scan.frames > 1:
        listed = np.array(fields[key], float).ravel()
        fits = listed.size == scan.frames
        times = credible(listed - listed[0], f"sidecar {key}") if fits else UNKNOWN
        wrong = f"The sidecar's {listed.size} times cannot be those of these {scan.frames} frames."
        notes = (wrong,) * (times is UNKNOWN)
    start_s = time_of_day(str(fields.get("AcquisitionTime", "")))
    series_number = number("SeriesNumber")
    return replace(
        scan,
        times=times,
        notes=notes,
        clocks={} if start_s is None else {"AcquisitionTime": np.full(scan.frames, start_s)},
        contrast=contrast,
        image_type=tuple(map(str, fields.get("ImageType", ()))),
        series_number=None if series_number is None else int(series_number),
        description=str(fields.get("SeriesDescription", "")),
    )
