"""Which numbers answer the question, and how the rest are listed."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

from ..core.labels import KEYS, TRANSPLANT
from ..function.measurement import Measurement
from ..function.quantities import SETTINGS, SIZE, SPLIT
from ..function.wording import drainage_text, table_of
from ..io.summary import KIDNEY_NAMES, series_used
from .chart import KIDNEY_COLOURS
from .study import Study

DASH = "\u2013"  # in place of a number that one kidney or study lacks
_DEGREES = "\u00b0"
_SIZE = ("parenchyma_ml", "parenchyma_cm2")
_WHOLE = ("whole_ml", "whole_cm2", "length_mm")
_OF_A_PAIR = (*_SIZE, "remaining_percent", "gfr_ml_min_research_only")
_OF_A_GRAFT = (
    *_SIZE,
    "length_mm",
    "nonenhancing_percent",
    "plasma_flow_ml_100ml_min",
    "filtration_ml_100ml_min",
    "gfr_ml_min_research_only",
    "vascular_transit_s",
    "tubular_transit_s",
)
# In this order, the first that the study gives stands for the split.
_SPLITS = {
    "split_percent": "Split function",
    "split_by_slope_percent": "Split by Patlak slope, without volumes",
}
LEADING = {*_SPLITS, *_WHOLE, *_OF_A_GRAFT, *_OF_A_PAIR, "calyceal_transit_s"}
_Table = dict[str, list[Measurement]]  # by key, for each kidney


@dataclass(frozen=True)
class Answer:
    """The top of the first page."""

    headline: str
    split: Sequence[tuple[str, float]] = ()  # each kidney's colour and share
    rows: Sequence[tuple[str, list[tuple[str, bool]]]] = ()  # each cell: text; is it a reason?
    notes: Sequence[str] = ()


@dataclass(frozen=True)
class Details:
    groups: dict[str, list[tuple[str, list[str]]]]  # rows of a title and each kidney's value
    withheld: dict[str, list[str]]  # by each reason, the quantities that it withholds


def answer_of(study: Study) -> Answer:
    """Two kidneys: split and drainage. A graft or a lone kidney: size, perfusion and filtration."""
    numbers, table = study.summary["function"], _table(study)
    names = list(numbers["kidneys"])
    if not names:
        return Answer(study.summary["message"], notes=["Nothing was measured."])
    given = {key: row for key, row in table.items() if any(one.value is not None for one in row)}
    is_pair = len(names) > 1 and KEYS[TRANSPLANT] not in names
    lacks_function = given.keys().isdisjoint(_SPLITS if is_pair else _SIZE)
    keys = [*_WHOLE] * lacks_function + [*(_OF_A_PAIR if is_pair else _OF_A_GRAFT)]
    shown = [given[key] for key in dict.fromkeys(keys) if key in given]
    rows = list(map(_row, shown))
    if study.shows_drainage:
        rows.insert(0 if is_pair else len(rows), _drainage(study, table))

    headline, split = "No split function" if study.has_contrast else "Kidney size", []
    if len(names) == 1:
        headline = KIDNEY_NAMES[names[0]]
    if key := next((key for key in _SPLITS if key in given), None):
        shares = dict(zip(names, given[key], strict=True))
        headline = f"{_SPLITS[key]}: " + ", ".join(f"{n} {_share(s)}" for n, s in shares.items())
        split = [(KIDNEY_COLOURS[name], share.value or 0) for name, share in shares.items()]
        shown.append(given[key])
    asked = ["split_percent"] * (len(names) > 1) + ["plasma_flow_ml_100ml_min"] * (not is_pair)
    absent = [table[key][0] for key in asked if key in table.keys() - given.keys()]
    return Answer(headline, split, rows, _notes(study, shown, absent))


def _drainage(study: Study, table: _Table) -> tuple[str, list[tuple[str, bool]]]:
    numbers = study.summary["function"]
    if "calyceal_transit_s" not in table:  # format 1
        return _row(table["collecting_arrival_s"])
    texts = (drainage_text(numbers, name) for name in numbers["kidneys"])
    return "Drainage", [(text[0].upper() + text[1:], False) for text in texts]


def _row(row: list[Measurement]) -> tuple[str, list[tuple[str, bool]]]:
    return row[0].quantity.title, [(one.text, one.value is None) for one in row]


def _notes(study: Study, shown: list[list[Measurement]], absent: list[Measurement]) -> list[str]:
    """Why the question is left open, and how sure the numbers are."""
    numbers = study.summary["function"]
    if study.summary["size"][3] == 1:
        return ["Function cannot be measured on a single frame."]
    if not study.has_contrast:
        return [f"Function was not measured. {numbers['baseline_frames']['reason']}"]
    notes = [f"{one.quantity.name} was not measured. {one.reason}" for one in absent]
    if study.frame_step_s and not study.shows_drainage:
        notes.append("The scan does not show drainage.")
    for first, *_ in shown:
        if first.key == "split_by_slope_percent":
            notes.append("This split ignores the kidneys' sizes, and its error is not known.")
        elif first.key == "split_percent" and not first.interval:
            notes.append(numbers["split_uncertainty"])
    if any(one.interval for row in shown for one in row):
        notes.append("In brackets: the 95% interval.")
    if study.frame_step_s:
        notes.append(f"Frames are {study.frame_step_s:.3g} s apart, which limits all times.")
    return notes


def details_of(study: Study) -> Details:
    details = Details({}, {})
    table = _table(study)
    given = {row[0].quantity.name for row in table.values() if any(m.reason is None for m in row)}
    for row in table.values():
        quantity = row[0].quantity
        is_moot = quantity.group == SPLIT and len(row) == 1
        if is_moot or not (study.has_contrast or quantity.group == SIZE):
            continue
        if has_value := any(one.value is not None for one in row):
            cells = [DASH if one.value is None else one.text for one in row]
            details.groups.setdefault(quantity.group, []).append((quantity.title, cells))
        if has_value or quantity.name not in given:  # a slice's area stands for its volume
            for reason in dict.fromkeys(one.reason for one in row if one.reason):
                names = details.withheld.setdefault(reason, [])
                names += [quantity.name] * (quantity.name not in names)
    return details


def method_of(study: Study) -> list[str]:
    """How the images were acquired and read, and what made the result."""
    summary, step = study.summary, study.frame_step_s
    columns, rows, slices, frames = summary["size"]
    voxel = " \u00d7 ".join(f"{size:.3g}" for size in summary["spacing_mm"])
    images = f"Images: {columns} \u00d7 {rows} \u00d7 {slices} voxels of {voxel} mm"
    if frames > 1:
        timing = (
            f" {step:.3g} s apart (times: {summary['time_source']})" if step else ", times unknown"
        )
        images += f"; {frames} frames{timing}"
    used = summary["function"].get("acquisition", {})
    settings = [
        f"{setting.name} {with_unit(used[key], setting.unit)}"
        + " (assumed)" * (key in used["assumed"])
        for key, setting in SETTINGS.items()
        if used.get(key) is not None and (study.has_contrast or key not in used["assumed"])
    ]
    return [
        " ".join([f"{images}.", *series_used(summary), *(f"{one}." for one in settings)]),
        f"KidneyUNLS {summary['version']}, model {study.model}, method {summary['method']}.",
    ]


def with_unit(value: float, unit: str) -> str:
    return f"{value:.3g}{' ' * (unit not in ('', _DEGREES))}{unit}"


def _table(study: Study) -> _Table:
    rows = table_of(study.summary["function"])
    if study.summary["format_version"] == 1:  # its interval held only the fit's own scatter
        rows = [[replace(one, interval=None) for one in row] for row in rows]
    return {row[0].key: row for row in rows}


def _share(split: Measurement) -> str:
    value, _, interval = split.text.partition(" ")
    return f"{value}% {interval}".strip()
