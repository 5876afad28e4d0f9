"""The one path from a series to labels, which every interface calls."""

from __future__ import annotations

from .core.methods import METHODS
from .core.progress import Progress, silent, within
from .core.segmentation import Evidence, Segmentation, Settings
from .core.series import Series
from .detection.candidates import detect
from .detection.features import flag_images
from .detection.maps import infer_around, infer_key_frames
from .detection.patient_size import grid_for_patient
from .detection.selection import select
from .detection.tracks import track_candidates
from .network.inference import working_frames
from .network.model import load_model
from .outlining import settle
from .prior.detail import with_detail
from .prior.patient import learn_priors
from .prior.per_frame import frame_by_frame
from .watching import evolve

__all__ = ["evolve", "examine", "segment", "settle"]


def segment(
    series: Series, settings: Settings | None = None, progress: Progress = silent
) -> Segmentation:
    """Find the kidneys, and outline them on every frame.

    Args:
        series: The images, one slice or a volume over time.
        settings: The method, the model and the level set's parameters; by default `Settings()`.
        progress: Called with the step's name and the share of the work done, from 0 to 1.

    Example:
        >>> result = segment(read_series("study"))
        >>> right_kidney = result.labels == 1  # (frame, k, j, i)
    """
    evidence = examine(series, settings, within(progress, 0, 0.8))
    return settle(evidence, within(progress, 0.8, 1))


def examine(
    series: Series, settings: Settings | None = None, progress: Progress = silent
) -> Evidence:
    """Every stage before the level set."""
    settings = settings or Settings()
    series.check_scale()
    progress("Preparing the images", 0)
    model = load_model(settings.model)

    grid = grid_for_patient(model, series)
    frames = working_frames(series, grid)
    key_frames = infer_key_frames(model, frames, grid, within(progress, 0, 0.25))
    candidates = detect(model, frames, key_frames, grid)
    rest = within(progress, 0.25, 0.8)
    if METHODS[settings.method].tracks:
        maps = infer_around(candidates, model, frames, key_frames, grid, rest)
        progress("Tracking breathing", 0.8)
        tracks = track_candidates(candidates, frames, grid)
        learnt = learn_priors(tracks, maps, model, frames, grid, settings.beta)
        kidneys, flags = select(learnt, key_frames, grid)
        kidneys = [with_detail(kidney, series, grid) for kidney in kidneys]
    else:
        kidneys = frame_by_frame(candidates, model, frames, key_frames, grid, settings, rest)
        flags = []

    return Evidence(
        affine=series.affine,
        shape=series.pixels.shape,
        scale=grid.scale,
        settings=settings,
        model_name=model.name,
        kidneys=tuple(kidneys),
        series_flags=(*flag_images(frames), *flags),
        images=series.fingerprint,
        model_digest=model.digest,
    )
