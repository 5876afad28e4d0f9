"""Which numbers answer the question, and how the rest are listed."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

from ..core.labels import KEYS, TRANSPLANT
from ..function import wording
from ..function.measurement import Measurement
from ..function.quantities import SETTINGS
from ..function.wording import table_of
from ..io.summary import KIDNEY_NAMES, series_used
from .chart import KIDNEY_COLOURS
from .study import Study

DASH = "\u2013"  # in place of a number that one kidney or study lacks
_SIZE = ("parenchyma_ml", "parenchyma_cm2")
_WHOLE = ("whole_ml", "whole_cm2", "length_mm")
_OF_A_PAIR = (*_SIZE, "calyceal_transit_s", "remaining_percent", "gfr_ml_min_research_only")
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
LEADING = (*_SPLITS, *dict.fromkeys((*_WHOLE, *_OF_A_GRAFT, *_OF_A_PAIR)))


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
    is_pair = len(names) > 1
    keys: Sequence[str] = _OF_A_PAIR if is_pair and KEYS[TRANSPLANT] not in names else _OF_A_GRAFT
    if not any(key in given for key in _SIZE):
        keys = (*_WHOLE, *keys)
    rows = [
        (given[key][0].quantity.title, [(one.text, one.value is None) for one in given[key]])
        for key in dict.fromkeys(keys)
        if key in given
    ]
    has_contrast = not isinstance(numbers["baseline_frames"], dict)
    if has_contrast and study.summary["times_s"] and (drainage := _drainage(study)):
        rows.insert(0 if is_pair else len(rows), ("Drainage", drainage))

    headline, split, notes = ", ".join(KIDNEY_NAMES[name] for name in names).capitalize(), [], []
    if is_pair and (key := next((key for key in _SPLITS if key in given), None)):
        shares = dict(zip(names, given[key], strict=True))
        headline = f"{_SPLITS[key]}: " + ", ".join(f"{n} {_share(s)}" for n, s in shares.items())
        split = [(KIDNEY_COLOURS[name], share.value or 0) for name, share in shares.items()]
        if not given[key][0].interval:
            notes.append(numbers["split_uncertainty"])
    asked = (
        ["split_percent"] if is_pair else ["plasma_flow_ml_100ml_min", "gfr_ml_min_research_only"]
    )
    if not has_contrast:
        notes.append(f"Only size was measured. {numbers['baseline_frames']['reason']}")
    elif absent := next(
        (table[key][0] for key in asked if key in table and key not in given), None
    ):
        notes.append(f"{absent.quantity.name} was not measured. {absent.reason}")
    if any(one.interval for key in (*keys, *_SPLITS) for one in given.get(key, ())):
        notes.append("In brackets: the 95% interval.")
    if has_contrast and study.frame_step_s:
        notes.append(f"Frames are {study.frame_step_s:.2g} s apart, which limits all times.")
    return Answer(headline, split, rows, notes)


def details_of(study: Study) -> Details:
    details = Details({}, {})
    table = _table(study)
    given = {row[0].quantity.name for row in table.values() if any(m.reason is None for m in row)}
    for row in table.values():
        quantity = row[0].quantity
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
        f"{setting.name} {used[key]:g} {setting.unit}".strip()
        + " (assumed)" * (key in used["assumed"])
        for key, setting in SETTINGS.items()
        if used.get(key) is not None
    ]
    return [
        " ".join([f"{images}.", *series_used(summary), *(f"{one}." for one in settings)]),
        f"KidneyUNLS {summary['version']}, model {study.model}, method {summary['method']}.",
    ]


def _table(study: Study) -> dict[str, list[Measurement]]:
    rows = table_of(study.summary["function"])
    if study.summary["format_version"] == 1:  # its interval held only the fit's own scatter
        rows = [[replace(one, interval=None) for one in row] for row in rows]
    return {row[0].key: row for row in rows}


def _drainage(study: Study) -> list[tuple[str, bool]]:
    numbers = study.summary["function"]
    drainage_text = getattr(wording, "drainage_text", lambda *_: "")
    texts = [drainage_text(numbers, name) for name in numbers["kidneys"]]
    return [(text[:1].upper() + text[1:] or DASH, False) for text in texts] if any(texts) else []


def _share(split: Measurement) -> str:
    value, _, interval = split.text.partition(" ")
    return f"{value}% {interval}".strip()
