"""What has changed between studies of one patient, and whether they can be compared."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations, pairwise
from typing import Any

from ..core.errors import KidneyUNLSError
from ..core.patient import Pseudonym
from ..function.change import LEAST_CHANGE, least_change
from ..function.measurement import Measurement, measurements_of
from ..function.quantities import QUANTITIES, SETTINGS
from .findings import DASH, LEADING, with_unit
from .study import Study

_SAME_SETTING = 0.05  # scanners round, and adjust TR and the field of view a little, for each exam
_SAME_DURATION = 0.2  # scans are stopped by hand


@dataclass(frozen=True)
class Visit:
    name: str
    study: Study

    @property
    def pseudonym(self) -> Pseudonym | None:
        stored = self.study.summary["pseudonym"]
        return stored and Pseudonym(**stored)

    def days_since(self, other: Visit) -> int | None:
        return (
            self.pseudonym.days_since(other.pseudonym)
            if self.pseudonym and other.pseudonym
            else None
        )


@dataclass(frozen=True)
class Change:
    text: str
    is_beyond: bool | None  # the least detectable change; None where that is unknown


@dataclass(frozen=True)
class Row:
    """One quantity of one kidney."""

    key: str
    title: str
    texts: list[str]  # for each visit
    steps: list[Change | None]  # from each visit to the next
    overall: Change | None
    least: str


def in_order(visits: Sequence[Visit]) -> list[Visit]:
    """By date where all dates are known; otherwise as given. Other patients' studies are refused."""
    if len(visits) < 2:
        raise KidneyUNLSError("A follow-up needs at least two studies.")
    for (n, first), (m, second) in combinations(enumerate(visits, 1), 2):
        if (
            first.pseudonym
            and second.pseudonym
            and first.pseudonym.is_another_patient(second.pseudonym)
        ):
            raise KidneyUNLSError(
                f"Studies {n} and {m} are of different patients, by their DICOM ID or date of birth."
            )
    if any(visit.days_since(visits[0]) is None for visit in visits):
        return list(visits)
    return sorted(visits, key=lambda visit: visit.days_since(visits[0]) or 0)


def cautions_of(visits: Sequence[Visit]) -> list[str]:
    """What may pass for a change in the kidney."""
    cautions = []
    keys = {visit.pseudonym and visit.pseudonym.key for visit in visits}
    if None in keys or len(keys) > 1:
        cautions.append("It could not be checked that these studies are of one patient.")
    if any(visit.days_since(visits[0]) is None for visit in visits):
        cautions.append("Their dates are unknown, so they stand in the order given.")
    for first, second in combinations(visits, 2):
        if first.study.fingerprint and first.study.fingerprint == second.study.fingerprint:
            cautions.append(f"{first.name} and {second.name} are the same images.")
    for subject, facts in (("protocols", _protocol), ("models or settings", _analysis)):
        if differences := _differences([facts(visit.study) for visit in visits]):
            cautions.append(
                f"The {subject} differ, which can change the numbers by more than the least "
                f"detectable change. {' '.join(differences)}"
            )
    flagged = [visit for visit in visits if visit.study.flags]
    return cautions + [f"{visit.name}. {' '.join(visit.study.flags)}" for visit in flagged]


def rows_of(visits: Sequence[Visit], kidney: str) -> list[Row]:
    """The leading quantities, and those whose least detectable change is known."""
    numbers = [visit.study.summary["function"] for visit in visits]
    columns = [measurements_of(one, kidney) if kidney in one["kidneys"] else {} for one in numbers]
    rows = []
    for key in (key for key in QUANTITIES if key in LEADING or key in LEAST_CHANGE):
        values = [column.get(key, Measurement(key)).value for column in columns]
        if sum(value is not None for value in values) > 1:
            quantity = QUANTITIES[key]
            texts = [DASH if value is None else quantity.text(value) for value in values]
            steps = [_change(key, *pair) for pair in pairwise(values)]
            overall = _change(key, values[0], values[-1])
            rows.append(Row(key, quantity.title, texts, steps, overall, _least(key)))
    return rows


def _change(key: str, earlier: float | None, later: float | None) -> Change | None:
    if earlier is None or later is None:
        return None
    quantity, least = QUANTITIES[key], least_change(key, min(earlier, later))
    shown = float(quantity.text(later)) - float(quantity.text(earlier))  # so that the row adds up
    text = f"{shown:+.{quantity.decimals}f}" if shown else "0"
    if shown and earlier > 0 and quantity.unit not in ("%", "s"):
        text += f" ({later / earlier - 1:+z.0%})"
    return Change(
        text.replace("-", "\u2212"), None if least is None else abs(later - earlier) > least
    )


def _least(key: str) -> str:
    if (least := LEAST_CHANGE.get(key)) is None:
        return "unknown"
    if least.relative:
        return f"a factor of {1 + least.amount:.2g}"
    quantity = QUANTITIES[key]
    return f"{quantity.text(least.amount)} {'points' if quantity.unit == '%' else quantity.unit}"


# A fact: its value, or None if unknown; its unit; and the share by which it may differ unremarked.
_Facts = dict[str, tuple[Any, str, float]]


def _protocol(study: Study) -> _Facts:
    summary = study.summary
    across, down, thickness = summary["spacing_mm"]
    return {
        **{
            SETTINGS[key].name: (value, SETTINGS[key].unit, _SAME_SETTING)
            for key, value in summary["protocol"].items()
        },
        "Time between frames": (study.frame_step_s, "s", _SAME_SETTING),
        "Duration": (summary["times_s"] and summary["times_s"][-1], "s", _SAME_DURATION),
        "Pixel size": ((across * down) ** 0.5, "mm", _SAME_SETTING),
        "Slice thickness": (thickness, "mm", _SAME_SETTING),
        "Coverage": ("one slice" if 1 in summary["size"][:3] else "a volume", "", 0),
        "Source": ("simulated" if summary["simulated"] else "scanned", "", 0),
    }


def _analysis(study: Study) -> _Facts:
    summary = study.summary
    used = summary["function"].get("acquisition", {})
    return {
        "Model": (study.model, "", 0),
        "Version": (f"{summary['version']} (format {summary['format_version']})", "", 0),
        **{
            name.capitalize(): (value, "", 0)
            for name, value in summary["settings"].items()
            if name != "kidneys"
        },
        **{
            setting.name: (used.get(key), setting.unit, _SAME_SETTING)
            for key, setting in SETTINGS.items()
            if used.get(key) != summary["protocol"].get(key)
        },
    }


def _differences(studies: list[_Facts]) -> list[str]:
    sentences = []
    for name, (_, unit, tolerance) in {k: v for facts in studies for k, v in facts.items()}.items():
        values = [facts[name][0] if name in facts else None for facts in studies]
        known = [value for value in values if value is not None]
        if len(set(known)) > 1 and not (tolerance and max(known) <= (1 + tolerance) * min(known)):
            texts = (
                "unknown" if v is None else with_unit(v, unit) if isinstance(v, float) else str(v)
                for v in values
            )
            sentences.append(f"{name}: {', then '.join(texts)}.")
    return sentences
