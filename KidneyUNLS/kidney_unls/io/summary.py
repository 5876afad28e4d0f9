"""What summary.json holds. Nothing in it names the patient or the input's files."""

from __future__ import annotations

import json
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np

from .. import __version__
from ..core.errors import KidneyUNLSError, reading
from ..core.labels import KEYS, RESEARCH_ONLY
from ..core.segmentation import Doubt, Segmentation, Settings
from ..core.series import Series
from ..function.measure import Function

FORMAT_VERSION = 1
SUMMARY = "summary.json"


def summarise(series: Series, result: Segmentation, function: Function) -> dict[str, Any]:
    evidence = result.evidence
    return {
        "format_version": FORMAT_VERSION,
        "notice": RESEARCH_ONLY,
        "version": __version__,
        "model": evidence.model_name,
        "method": evidence.settings.method,
        "settings": recorded_settings(evidence.settings),
        "simulated": series.simulated,
        "reviewed": result.reviewed,
        "corrected": evidence.corrected,
        "edited_frames": evidence.edited_frames,
        "size": list(series.pixels.shape[::-1]),
        "spacing_mm": series.spacing[::-1].round(6).tolist(),
        "times_s": None if series.times_s is None else series.times_s.round(6).tolist(),
        "time_source": series.time_source,
        "message": evidence.found,
        "kidneys": [
            {
                "label": kidney.label,
                "name": KEYS[kidney.label],
                "motion_mm": evidence.motion_mm(kidney).round(2).tolist()
                if evidence.settings.method == "unls"
                else None,
            }
            for kidney in evidence.kidneys
        ],
        "doubtful_frames": evidence.doubtful_frames,
        "doubts": [asdict(doubt) for doubt in evidence.doubts],
        "function": {"frame": function.frame, **function.numbers},
    }


def recorded_settings(settings: Settings) -> dict[str, Any]:
    return {name: value for name, value in asdict(settings).items() if name != "model"}  # a path


def warnings_of(summary: dict[str, Any]) -> list[str]:
    """The summary's doubts, with those on single frames gathered into one."""
    warnings = [str(Doubt(**doubt)) for doubt in summary["doubts"] if doubt["frame"] is None]
    if frames := sorted({doubt["frame"] for doubt in summary["doubts"]} - {None}):
        listed = ", ".join(map(str, frames[:12])) + (
            f" and {len(frames) - 12} more" if len(frames) > 12 else ""
        )
        warnings.append(f"Check the outlines on frames {listed}.")
    return warnings


def to_json(content: object) -> str:
    return json.dumps(content, indent=1, allow_nan=False, default=np.generic.item) + "\n"


def read_summary(folder: Path) -> dict[str, Any]:
    with reading(folder / SUMMARY):
        summary: dict[str, Any] = json.loads((folder / SUMMARY).read_text(encoding="utf-8-sig"))
        if summary["format_version"] > FORMAT_VERSION:
            raise KidneyUNLSError("It was written by a newer version of KidneyUNLS.")
        return summary
