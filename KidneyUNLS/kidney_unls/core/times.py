"""Frame times: which ones a contrast passage can have, and the ways that people type them."""

from __future__ import annotations

import re
from collections.abc import Sequence
from functools import lru_cache

import numpy as np

from .arrays import Array
from .errors import KidneyUNLSError

Times = tuple[Array | None, str | None]  # seconds, and where they came from
UNKNOWN: Times = (None, None)
GIVEN_BY_USER = "given by the user"
_SHORTEST_STEP_S = 0.1  # anything faster is a repetition time or a cardiac phase
_REAL_TIME_STEP_S = 0.4  # faster steps may be those too, unless the series lasts for a first pass
_FIRST_PASS_S = 30.0
_LONGEST_STEP_S = 1200.0  # a healthy kidney has excreted most of the contrast by then
_LONGEST_SERIES_S = 7200.0  # at the usual step; milliseconds taken for seconds give more


def could_be_a_passage(times_s: Array) -> bool:
    """Whether a contrast passage can have been imaged at these times."""
    steps = np.diff(times_s)
    if not steps.size or not (steps > 0).all():
        return False
    step = float(np.median(steps))
    shortest = _SHORTEST_STEP_S if steps.sum() >= _FIRST_PASS_S else _REAL_TIME_STEP_S
    return shortest <= round(step, 6) <= min(_LONGEST_STEP_S, _LONGEST_SERIES_S / steps.size)


def credible(times_s: Array, source: str) -> Times:
    """The times with their source, or UNKNOWN if they cannot be those of a contrast passage."""
    return (times_s, source) if could_be_a_passage(times_s) else UNKNOWN


@lru_cache(maxsize=1024)
def time_of_day(text: str) -> float | None:
    """Seconds since midnight, from 142230.5 or 14:22:30.5. None if it does not give the second."""
    found = re.fullmatch(r"(\d\d):?(\d\d):?(\d\d(?:\.\d*)?|\d\.\d+)(?:[+-]\d{4})?", text)
    return None if found is None else int(found[1]) * 3600 + int(found[2]) * 60 + float(found[3])


def user_times(times_s: float | Sequence[float] | str, frames: int) -> Array:
    """Frame times from one for each frame or from the step between them, as numbers or as typed."""
    given = np.asarray(_parse(times_s, frames) if isinstance(times_s, str) else times_s, float)
    times = checked_times(np.arange(frames) * given.item() if given.size == 1 else given, frames)
    if frames > 1 and not could_be_a_passage(times):
        raise KidneyUNLSError(
            f"No contrast passage is imaged in {frames} frames {np.median(np.diff(times)):g} s "
            "apart. Give the time between frames in seconds, not milliseconds or minutes, and "
            "not the repetition time."
        )
    return times


def checked_times(times_s: Array, frames: int) -> Array:
    """One rising time for each frame, counted from the first."""
    times = np.asarray(times_s, float)
    if times.shape != (frames,):
        raise KidneyUNLSError(f"There are {times.size} times for {frames} frames.")
    if not (np.isfinite(times).all() and (np.diff(times) > 0).all()):
        raise KidneyUNLSError("The frame times do not increase from frame to frame.")
    return times - times[0]


def _parse(text: str, frames: int) -> list[float]:
    """Commas separate times if that gives one for each frame. Otherwise they are decimal."""
    words = re.findall(r"[^\s;,]+", text)
    if len(words) != frames and not re.search(r",\d+[,.]|\.\d+,\d", text):
        words = [word.replace(",", ".") for word in re.findall(r"[^\s;,]+(?:,\d+)?", text)]
    try:
        return [float(word) for word in words]
    except ValueError:
        raise KidneyUNLSError(
            "Give the seconds between frames, such as 2.5, or every frame's time: 0 2.5 5."
        ) from None
