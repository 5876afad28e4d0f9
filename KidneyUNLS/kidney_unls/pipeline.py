"""The one path from a series to labels, which every interface calls."""

from __future__ import annotations

from .core.methods import METHODS
from .core.parallel import one_blas_thread
from .core.progress import Progress, silent, within
from .core.segmentation import Evidence, Segmentation, Settings
from .core.series import Series
from .detection.candidates import detect
from .detection.maps import infer_around, infer_key_frames
from .detection.selection import select
from .detection.tracks import track_candidates
from .editing.redrawing import redrawn_if_unsure
from .network.images import WorkingImages, preprocess
from .network.model import Model, load_model
from .outlining import settle
from .prior.detail import with_detail
from .prior.patient import LearntCandidate, learn_priors
from .prior.per_frame import frame_by_frame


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


@one_blas_thread()
def examine(
    series: Series, settings: Settings | None = None, progress: Progress = silent
) -> Evidence:
    """Every stage before the level set."""
    settings = settings or Settings()
    series.check_scale()
    progress("Preparing the images", 0)
    model = load_model(settings.model)

    images = preprocess(series)
    learnt = learn_candidates(images, model, settings.beta, progress)
    kidneys, flags = select(learnt, images, model, settings.kidneys)
    if METHODS[settings.method].tracks:
        kidneys = [with_detail(kidney, series, images.grid) for kidney in kidneys]
        kidneys = [redrawn_if_unsure(kidney, series, images.grid, model) for kidney in kidneys]
    else:
        kidneys = frame_by_frame(kidneys, model, images, settings, within(progress, 0.8, 1))

    return Evidence(
        affine=series.affine,
        shape=series.pixels.shape,
        scale=images.grid.scale,
        settings=settings,
        model_name=model.name,
        kidneys=tuple(kidneys),
        series_flags=tuple(flags),
        images=series.fingerprint,
        model_digest=model.digest,
    )


def learn_candidates(
    images: WorkingImages, model: Model, beta: float, progress: Progress = silent
) -> list[LearntCandidate]:
    """Infer, detect, track, and learn each candidate's own prior."""
    key_frames = infer_key_frames(model, images, within(progress, 0, 0.25))
    candidates = detect(key_frames, images.grid, model.classifier["division"])
    progress("Tracking breathing", 0.25)
    tracks = track_candidates(candidates, images)
    maps = infer_around(tracks, model, images, key_frames, within(progress, 0.35, 0.8))
    return learn_priors(tracks, maps, images.grid, beta)
