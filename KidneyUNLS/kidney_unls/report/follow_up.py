"""The follow-up: studies of one patient side by side, in one HTML file."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import cycle
from pathlib import Path

from ..core.errors import KidneyUNLSError
from ..function.change import LEAST_CHANGE
from ..function.quantities import QUANTITIES
from ..io.summary import KIDNEY_NAMES
from .changes import Row, Visit, cautions_of, in_order, rows_of
from .chart import Line, plot
from .curves import ENHANCEMENT, ROW_SIZE, Chart
from .html import render, write_page
from .study import Study

# From the latest study back: colours that colour-blind readers tell apart, and dashes for print.
_PENS = (
    ("#000", ""),
    ("#0072b2", "6 2"),
    ("#d55e00", "2 2"),
    ("#009e73", "8 2 2 2"),
    ("#cc79a7", "4 4"),
)
_LEGEND_LETTERS = 14  # of a study's name, so that five fit over a chart


@dataclass(frozen=True)
class FollowUp:
    visits: list[Visit]
    cautions: list[str]
    rows: dict[str, list[Row]]  # by kidney

    @classmethod
    def of(cls, studies: Sequence[Path | str | Study], labels: Sequence[str] = ()) -> FollowUp:
        if labels and len(labels) != len(studies):
            raise KidneyUNLSError(f"There are {len(labels)} labels for {len(studies)} studies.")
        names = labels or [f"Study {number}" for number in range(1, len(studies) + 1)]
        visits = in_order(
            [
                Visit(
                    name, one if isinstance(one, Study) else Study.read(Path(one), pictures=False)
                )
                for name, one in zip(names, studies, strict=True)
            ]
        )
        rows = {kidney: found for kidney in KIDNEY_NAMES if (found := rows_of(visits, kidney))}
        if not rows:
            raise KidneyUNLSError(
                "No number of any kidney is given by two of these studies. Check that the kidneys "
                "have the same labels in each."
            )
        cautions = [
            f"{visit.name} has no {KIDNEY_NAMES[kidney].lower()}."
            for kidney in KIDNEY_NAMES
            if any(kidney in one.study.summary["function"]["kidneys"] for one in visits)
            for visit in visits
            if kidney not in visit.study.summary["function"]["kidneys"]
        ]
        return cls(visits, cautions_of(visits) + cautions, rows)

    @property
    def headline(self) -> str:
        """The latest study, against the one before it and against the first."""
        beyond, within = [], []
        for kidney, rows in self.rows.items():
            for row in rows:
                verdicts = {change.is_beyond for change in (row.steps[-1], row.overall) if change}
                if True in verdicts:
                    beyond.append(f"{QUANTITIES[row.key].name} ({kidney})")
                elif False in verdicts:
                    within.append(f"{QUANTITIES[row.key].name} ({kidney})")
        if beyond:
            return f"Beyond the least detectable change: {'; '.join(beyond)}."
        if within:
            return (
                f"Within the least detectable change: {'; '.join(within)}. The rest is not judged."
            )
        return "The least detectable change is known for none of these numbers."

    def write(self, path: Path, *, overwrite: bool = False) -> None:
        sources: dict[str, list[str]] = {}
        for key in dict.fromkeys(row.key for rows in self.rows.values() for row in rows):
            if key in LEAST_CHANGE:
                sources.setdefault(LEAST_CHANGE[key].source, []).append(QUANTITIES[key].name)
        page = render(
            "follow_up.html",
            visits=[(visit, visit.days_since(self.visits[0])) for visit in self.visits],
            cautions=self.cautions,
            headline=self.headline,
            kidneys=[(KIDNEY_NAMES[k], rows, self._chart(k)) for k, rows in self.rows.items()],
            sources=sources,
        )
        write_page(path, page, overwrite=overwrite)

    def _chart(self, kidney: str) -> Chart | None:
        """Studies start at different times before the injection, so they are aligned on it."""
        lines = []
        for visit, (colour, dashes) in zip(reversed(self.visits), cycle(_PENS)):
            summary = visit.study.summary
            if summary["times_s"] and (curve := visit.study.enhancement(kidney)):
                times, signal = curve
                start = summary["function"]["baseline_frames"] - 1
                name = visit.name[:_LEGEND_LETTERS]
                lines.append(
                    Line(times[start:] - times[start], signal[start:], colour, name, dashes)
                )
        if not lines:
            return None
        width, height = ROW_SIZE
        svg = plot(
            lines[::-1], "Time from the last unenhanced frame (s)", ENHANCEMENT, width, height
        )
        return Chart(
            svg, "Parenchyma. The height of a curve also follows the dose of contrast.", True
        )


def write_follow_up(
    studies: Sequence[Path | str | Study],
    path: Path | str,
    *,
    labels: Sequence[str] = (),
    overwrite: bool = False,
) -> Path:
    """Overlay the curves of one patient's studies, and tabulate the changes.

    Args:
        studies: Two or more results folders, earliest first. Known dates overrule that order.
            Studies that are known to be of different patients are refused.
        path: The HTML file to write.
        labels: A name for each study, as it should be printed.
        overwrite: Replace an earlier page. Nothing else is ever replaced.

    Returns:
        The file's path.

    Example:
        >>> write_follow_up(["day14", "month3"], "follow-up.html", labels=["Day 14", "Month 3"])
    """
    FollowUp.of(studies, labels).write(Path(path), overwrite=overwrite)
    return Path(path)
