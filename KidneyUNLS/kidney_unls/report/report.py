"""The report: one self-contained HTML file that prints on two pages."""

from __future__ import annotations

from pathlib import Path

from ..core.patient import Patient
from ..core.segmentation import Segmentation
from ..core.series import Series
from ..function.measure import Function
from ..io.layout import REPORT
from ..io.summary import KIDNEY_NAMES
from .chart import KIDNEY_COLOURS
from .curves import curve_charts, fit_charts
from .figures import figures_of
from .findings import answer_of, details_of, method_of
from .html import data_url, render, write_page
from .study import Study

_IN_A_ROW = 3  # pictures
# On Letter paper, more lines of flags, numbers and impression leave no room for the maps.
_MOST_LINES, _LINE_LETTERS = 15, 115


def write_report(
    folder: Path | str,
    label: str = "",
    path: Path | str | None = None,
    *,
    reader: str = "",
    impression: str = "",
    patient: Patient | None = None,
    overwrite: bool = False,
) -> Path:
    """Write the report of a results folder.

    Args:
        folder: What `write_results` wrote, in this or any earlier version.
        label: The study's name, as it should be printed.
        path: The file to write; by default report.html in the folder.
        reader: Who read the study.
        impression: The reader's conclusion.
        patient: Printed if given, such as `series.patient`. Otherwise the report names no one.
        overwrite: Replace an earlier report. Nothing else is ever replaced.

    Returns:
        The file's path.

    Example:
        >>> write_report("results", "Study 12", reader="A. Reader", impression="No obstruction.")
    """
    study = Study.read(folder := Path(folder))
    path = Path(path or folder / REPORT)
    page = _page(study, label=label, reader=reader, impression=impression, patient=patient)
    write_page(path, page, overwrite=overwrite)
    return path


def write_report_of(
    series: Series,
    result: Segmentation,
    function: Function,
    path: Path | str,
    *,
    label: str = "",
    reader: str = "",
    impression: str = "",
    patient: Patient | None = None,
    overwrite: bool = False,
) -> Path:
    """The same report, of a result that has no folder."""
    study, path = Study.of(series, result, function), Path(path)
    page = _page(study, label=label, reader=reader, impression=impression, patient=patient)
    write_page(path, page, overwrite=overwrite)
    return path


def _page(study: Study, *, impression: str, **typed: object) -> str:
    (anatomy, maps), answer = figures_of(study), answer_of(study)
    names = study.summary["function"]["kidneys"]
    texts = (*study.flags, *impression.splitlines())
    lines = sum(len(text) // _LINE_LETTERS + 1 for text in texts)
    lines += len(answer.rows) + 3 if len(names) > 1 else len(answer.rows) // 2
    return render(
        "report.html",
        **typed,
        impression=impression,
        summary=study.summary,
        state=study.state,
        fingerprint=study.fingerprint,
        flags=study.flags,
        kidneys=[(KIDNEY_NAMES[name], KIDNEY_COLOURS[name]) for name in names],
        answer=answer,
        curves=curve_charts(study),
        picture_rows=[anatomy + maps] if len(anatomy + maps) <= _IN_A_ROW else [anatomy, maps],
        rows_on_first_page=2 if lines <= _MOST_LINES else 1,
        has_maps=bool(maps),
        details=details_of(study),
        fits=fit_charts(study),
        outlines=study.outlines and data_url(study.outlines, "png"),
        method=method_of(study),
    )
