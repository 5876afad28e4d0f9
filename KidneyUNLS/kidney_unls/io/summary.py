"""What summary.json holds. Nothing in it names the patient or the input's files."""

from __future__ import annotations

import json
from collections.abc import Mapping
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np

from .. import __version__
from ..core.account import Account
from ..core.arrays import Array
from ..core.errors import KidneyUNLSError, reading
from ..core.labels import KEYS, NAMES, RESEARCH_ONLY
from ..core.segmentation import Segmentation, Settings
from ..core.series import Protocol, Series
from ..function.measure import Function
from .layout import SUMMARY

FORMAT_VERSION = 2
type Summary = dict[str, Any]
KIDNEY_NAMES = {key: NAMES[label] for label, key in KEYS.items()}
_FRAMES_LISTED = 12  # in a sentence; more would hide the other flags
# What format 1 did not record, as it is given when unknown.
_SINCE_FORMAT_2 = {
    "images": None,
    "model_digest": None,
    "reading": {},
    "input": Account().to_json(),
    "protocol": asdict(Protocol()),
    "pseudonym": None,
    "files": {},
}
# The other keys that readers rely on, and their types.
_REQUIRED = {
    **dict.fromkeys(("version", "model", "method", "message"), str),
    **dict.fromkeys(("simulated", "reviewed", "corrected"), bool),
    **dict.fromkeys(("size", "spacing_mm", "kidneys", "doubtful_frames", "doubts"), list),
    **dict.fromkeys(("settings", "function"), dict),
    "times_s": list | None,
    "time_source": str | None,
}
_REQUIRED_NUMBERS = {
    **dict.fromkeys(("kidneys", "split_percent", "patlak"), dict),
    "frame": int,
    "baseline_frames": int | dict,
}


def summarise(
    series: Series,
    result: Segmentation,
    function: Function,
    reading_options: Mapping[str, Any] | None = None,
) -> Summary:
    evidence = result.evidence
    return {
        "format_version": FORMAT_VERSION,
        "notice": RESEARCH_ONLY,
        "version": __version__,
        "model": evidence.model_name,
        "model_digest": evidence.model_digest,
        "method": evidence.settings.method,
        "settings": recorded_settings(evidence.settings),
        "images": {"fingerprint": series.fingerprint, "affine": series.affine.round(6).tolist()},
        "reading": dict(reading_options or {}),
        "input": series.account.to_json(),
        "protocol": asdict(series.protocol),
        "pseudonym": series.pseudonym and asdict(series.pseudonym),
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
                if evidence.tracks(kidney)
                else None,
                "contours": [_prompt(one.frame, one.points) for one in kidney.contours],
                "clicks": [
                    _prompt(one.frame, one.point, include=one.include) for one in kidney.clicks
                ],
            }
            for kidney in evidence.kidneys
        ],
        "doubtful_frames": evidence.doubtful_frames,
        "doubts": [
            {"code": one.flag.code, "reason": one.reason, "label": one.label, "frame": one.frame}
            for one in evidence.flags
        ],
        "function": {"frame": function.frame, **function.numbers},
        "files": {},
    }


def _prompt(frame: int, points: Array, **more: bool) -> dict[str, Any]:
    return {"frame": frame, "ras_mm": points.round(2).tolist(), **more}


def recorded_settings(settings: Settings) -> dict[str, Any]:
    return {name: value for name, value in asdict(settings).items() if name != "model"}  # a path


def flags_of(summary: Summary) -> list[str]:
    """Every quality flag as a sentence: of reading, outlining and measuring."""

    def about(kidney: str | None, text: str) -> str:
        return f"{KIDNEY_NAMES[kidney]}: {text}" if kidney else text

    doubts = summary["doubts"]
    flags = [about(KEYS.get(d["label"]), d["reason"]) for d in doubts if d["frame"] is None]
    if frames := sorted({doubt["frame"] for doubt in doubts} - {None}):
        more = f" and {len(frames) - _FRAMES_LISTED} more" * (len(frames) > _FRAMES_LISTED)
        listed = ", ".join(map(str, frames[:_FRAMES_LISTED]))
        flags.append(f"Check the outlines on frame{'s' * (len(frames) > 1)} {listed}{more}.")
    flags += [about(f["kidney"], f["message"]) for f in summary["function"].get("flags", ())]
    return [*flags, *summary["input"]["notes"]]


def series_used(summary: Summary) -> list[str]:
    """Which of the input's series were used and left out, if it held several."""
    return Account(Account.from_json(summary["input"]).entries).lines()


def to_json(content: object) -> str:
    return json.dumps(content, indent=1, allow_nan=False, default=np.generic.item) + "\n"


def read_summary(folder: Path) -> Summary:
    """The summary of this or any earlier format, with today's keys."""
    with reading(folder / SUMMARY):
        stored = json.loads((folder / SUMMARY).read_bytes())
        if not (isinstance(stored, dict) and isinstance(stored.get("format_version"), int)):
            raise KidneyUNLSError("It is not a summary that KidneyUNLS wrote.")
        if stored["format_version"] > FORMAT_VERSION:
            raise KidneyUNLSError("It was written by a newer version of KidneyUNLS.")
        _check_keys(stored, _REQUIRED)
        _check_keys(stored["function"], _REQUIRED_NUMBERS)
    return _SINCE_FORMAT_2 | stored


def _check_keys(stored: dict[str, Any], kinds: Mapping[str, Any]) -> None:
    for key, kind in kinds.items():
        if key not in stored or not isinstance(stored[key], kind):
            raise KidneyUNLSError(f'It is damaged: "{key}" is missing or of the wrong type.')
