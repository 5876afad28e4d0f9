"""Words each acquisition of an exam, and what became of it."""

from __future__ import annotations

from collections.abc import Sequence

from ...core.account import Entry, Use
from .acquisition import Acquisition
from .choosing import why_left_out
from .scan import Scan, grouped


def entries_of(
    acquisitions: Sequence[Acquisition],
    others: Sequence[Scan],
    chosen: Acquisition | None = None,
    beside: Acquisition | None = None,
) -> tuple[Entry, ...]:
    """`beside` is the slice for the arterial input. One used in part gets two entries."""
    entries, wanted = [], set(chosen.scans if chosen else ())
    for number, one in enumerate(acquisitions, 1):
        used = tuple(scan for scan in one.scans if scan in wanted)
        rest = tuple(scan for scan in one.scans if scan not in wanted)
        if used:
            entries.append(_entry(number, Acquisition(used), Use.USED))
        if one is beside and not used:
            entries.append(_entry(number, one, Use.ARTERIAL_INPUT))
        elif rest:
            reason = "It was not chosen." if used else why_left_out(one, chosen)
            entries.append(_entry(number, Acquisition(rest), Use.LEFT_OUT, reason))
    for scans in grouped(others, lambda scan: (scan.series_number, bool(scan.fault))):
        first, count = scans[0], sum(len(scan.files) for scan in scans)
        entry = Entry(
            number=entries[-1].number + 1,
            series_numbers=() if first.series_number is None else (first.series_number,),
            facts=f"{count} file{'s' * (count > 1)}",
            use=Use.LEFT_OUT,
            reason=first.fault.cause if first.fault else "It is no MR or CT image.",
            description=first.description,
        )
        entries.append(entry)
    return tuple(entries)


def _entry(number: int, one: Acquisition, use: Use, reason: str = "") -> Entry:
    names = list(dict.fromkeys(filter(None, (scan.description for scan in one.scans))))
    return Entry(
        number=number,
        series_numbers=tuple(sorted(one.series_numbers)),
        facts=facts_of(one),
        use=use,
        reason=reason,
        description=", ".join(names if len(names) <= 5 else [*names[:2], "...", names[-1]]),
    )


def facts_of(one: Acquisition) -> str:
    """In our own words, so that they can name no one."""
    main, times = one.main, one.times[0]
    contrast = main.contrast
    settings = {"TE {:g} ms": contrast.te_ms, "TI {:g} ms": contrast.ti_ms}
    settings |= {"flip angle {:g}": contrast.flip_deg, "b {:g}": contrast.b_value}
    size = (
        f"{main.slices} slice{'s' * (main.slices > 1)} x {one.frames} frame{'s' * (one.frames > 1)}"
    )
    facts = [
        main.content.value,
        main.plane,
        size + ("" if times is None else f" over {times[-1]:.0f} s") if main.slices else "",
        *(text.format(value) for text, value in settings.items() if value),
        "cannot be read" if any(scan.fault for scan in one.scans) else "",
    ]
    return ", ".join(filter(None, facts))
