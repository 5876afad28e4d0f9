"""`segment --contour`: outlines from the user's contours, in place of the automatic search."""

from __future__ import annotations

from argparse import ArgumentParser, Namespace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ..core.errors import KidneyUNLSError
from ..core.labels import KEYS, NAMES

if TYPE_CHECKING:
    from ..core.progress import Progress
    from ..core.segmentation import Segmentation, Settings
    from ..core.series import Series

_LABELS = {key: label for label, key in KEYS.items()} | {str(label): label for label in KEYS}


def add_contour_options(parser: ArgumentParser) -> None:
    group = parser.add_argument_group("to outline the kidneys that you have drawn around")
    group.add_argument(
        "--contour",
        type=Path,
        action="append",
        metavar="FILE",
        help="a closed curve from Slicer (.mrk.json); may be repeated",
    )
    group.add_argument(
        "--contour-frame",
        "--frame",
        type=int,
        action="append",
        metavar="N",
        help="the frame that it was drawn on, from 0 (0); once, or for each contour",
    )
    group.add_argument(
        "--contour-label",
        "--label",
        choices=_LABELS,
        action="append",
        help="for each contour (default: from where it lies)",
    )
    group.add_argument(
        "--find-others", action="store_true", help="keep the other kidneys of the automatic search"
    )


def contours_of(options: Namespace) -> list[dict[str, Any]]:
    """For each contour, the points, frame and label that `segment_contour` takes."""
    if not options.contour:
        if options.contour_frame or options.contour_label or options.find_others:
            raise KidneyUNLSError(
                "--contour-frame, --contour-label and --find-others need --contour."
            )
        return []
    from ..io.markups import read_contours

    curves = [curve for path in options.contour for curve in read_contours(path)]
    frames = options.contour_frame or [0]
    frames = frames * len(curves) if len(frames) == 1 else frames
    labels = [_LABELS.get(name) for name in options.contour_label or [""] * len(curves)]
    if not len(curves) == len(frames) == len(labels):
        raise KidneyUNLSError(
            f"There are {len(curves)} contours. Give a --contour-label for each or for none, and a "
            "--contour-frame for each or one for all."
        )
    return [
        {"points": points, "frame": frame, "label": label}
        for points, frame, label in zip(curves, frames, labels, strict=True)
    ]


def segment_contours(
    contours: list[dict[str, Any]],
    find_others: bool,
    series: Series,
    settings: Settings,
    progress: Progress,
) -> Segmentation:
    from .. import segment, segment_contour
    from ..core.progress import within

    result = segment(series, settings, within(progress, 0, 0.5)) if find_others else None
    for number, contour in enumerate(contours, 1):
        part = within(progress, *(0.5 + n / len(contours) / 2 for n in (number - 1, number)))
        result = segment_contour(series, **contour, result=result, settings=settings, progress=part)
        if len(drawn := [k.label for k in result.evidence.kidneys if k.prompts]) < number:
            raise KidneyUNLSError(
                f"Contour {number} is of a kidney that has one already ("
                f"{', '.join(NAMES[label].lower() for label in drawn)}). Give each its own "
                "--contour-label."
            )
    assert result is not None
    return result
