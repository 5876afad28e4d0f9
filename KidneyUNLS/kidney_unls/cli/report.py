"""`kidney-unls report`."""

from __future__ import annotations

from argparse import ArgumentParser, Namespace
from dataclasses import replace
from datetime import date
from pathlib import Path

from ..core.errors import KidneyUNLSError
from ..core.patient import Patient
from .options import add_overwrite, given


def add_options(parser: ArgumentParser) -> None:
    add_overwrite(parser)
    parser.add_argument("folder", type=Path)
    parser.add_argument(
        "-o", "--output", type=Path, metavar="FILE", help="default: report.html in the folder"
    )
    parser.add_argument("--label", default="", help="the study's name, as it should be printed")
    parser.add_argument("--reader", default="", metavar="NAME", help="who read the study")
    parser.add_argument("--impression", default="", metavar="TEXT", help="the reader's conclusion")
    group = parser.add_argument_group("to name the patient, which the report otherwise does not")
    group.add_argument(
        "--patient-from",
        type=Path,
        metavar="INPUT",
        help="the DICOM that the results were made from",
    )
    group.add_argument("--patient-name", dest="name")
    group.add_argument("--patient-id", dest="id")
    group.add_argument("--study-date", type=iso_date, metavar="YYYY-MM-DD")


def run(options: Namespace) -> None:
    from ..report.report import write_report

    patient = options.patient_from and _patient_of(options.patient_from, options.folder)
    if typed := given(Patient, options):
        patient = replace(patient or Patient(), **typed)
    path = write_report(
        options.folder,
        options.label,
        options.output,
        reader=options.reader,
        impression=options.impression,
        patient=patient,
        overwrite=options.overwrite,
    )
    print(f"Wrote {path}")


def iso_date(text: str) -> date:
    return date.fromisoformat(text)


def _patient_of(images: Path, results: Path) -> Patient:
    from ..io.provenance import series_behind
    from ..io.summary import read_summary

    if (series := series_behind(images, results, read_summary(results), {})) is None:
        raise KidneyUNLSError(f"The results in {results} were not made from {images}.")
    if series.patient is None:
        raise KidneyUNLSError(f"{images} names no patient. Use --patient-name and --patient-id.")
    return series.patient
