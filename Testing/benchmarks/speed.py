"""Times the product beside its baselines, in one run. Keep the machine idle.

Parts: targets, release, contour, waits. All but a DICOM header is simulated.
"""

from contextlib import chdir
from functools import partial
from importlib.util import find_spec

import numpy as np
import SimpleITK as sitk
from skimage.segmentation import chan_vese

import kidney_unls
from benchmarks.dicom import released
from benchmarks.sam import masks_in
from benchmarks.timing import (
    WORK,
    command,
    row,
    run,
    script,
    segment_cold,
    standard,
    timed,
    volume,
)
from hand import corners, on_slice
from kidney_unls.core.arrays import bounding_box
from kidney_unls.editing.prompting import preview_contour
from kidney_unls.io.nifti import write_nifti
from kidney_unls.level_set import LevelSet
from kidney_unls.motion import tracking
from kidney_unls.network.images import working_frames
from support import circle

PAPER_NETWORK = """
import sys, time, numpy as np, tensorflow as tf
from kidney_unls.training.networks import Design, paper_filters
network = tf.function(Design(filters=paper_filters()).build())
for size, count in ((256, 80), (192, 12)):
    images = np.random.default_rng(0).random((count // 4, 4, size, size, 1), np.float32)
    network(images[0])
    start = time.perf_counter()
    for batch in images:
        network(batch)
    print((time.perf_counter() - start) / count)
"""
RELEASED_CORRECTION = """
import sys, time, numpy as np, kidney_unls
series, points = kidney_unls.read_series(sys.argv[1]), np.load(sys.argv[2])
result, start = kidney_unls.segment(series), time.perf_counter()
kidney_unls.correct_outline(series, result, 20, points, 1)
print(time.perf_counter() - start)
"""
# Both versions run this. It prints what the motion-corrected series adds to the results folder.
MOTION_CORRECTED = """
import sys, time, kidney_unls
series = kidney_unls.read_series(sys.argv[1])
result, ends = kidney_unls.segment(series), []
for number, extras in enumerate([(), (), ("motion-corrected",)]):
    kidney_unls.write_results(series, result, f"{sys.argv[2]}{number}", extras=extras)
    ends.append(time.perf_counter())
print(ends[2] - 2 * ends[1] + ends[0])
"""


def rigid_shifts(frames):
    """SimpleITK's rigid registration of each frame to the first, in pixels down the image."""
    fixed = sitk.GetImageFromArray(frames[0])
    for frame in frames:
        method = sitk.ImageRegistrationMethod()
        method.SetMetricAsMattesMutualInformation(32)
        method.SetOptimizerAsRegularStepGradientDescent(1.0, 1e-3, 100)
        method.SetOptimizerScalesFromPhysicalShift()
        method.SetInterpolator(sitk.sitkLinear)
        method.SetInitialTransform(sitk.Euler2DTransform([size / 2 for size in fixed.GetSize()]))
        yield method.Execute(fixed, sitk.GetImageFromArray(frame)).GetParameters()[2]


def tracking_targets(truth, evidence):
    grid, series = evidence.grid, truth.series
    frames, found = working_frames(series, grid), {}

    def ours():
        for kidney in evidence.kidneys:
            shape = kidney.prior_on(slice(0, 1))[0]
            found["ours"] = (
                tracking.track(tracking.edges(frames[:, *kidney.box]), 0, shape, grid)[0][:, 1]
                * grid.spacing[1]
            )

    def rigid():
        for label in (1, 2):
            box = bounding_box(truth.labels[0, 0] == label, 16)
            found["SimpleITK"] = (
                np.array(list(rigid_shifts(series.pixels[:, 0, *box].astype(np.float32))))
                * series.spacing[1]
            )

    def model_driven():
        import mdreg

        _, _, fields, _ = mdreg.fit(
            np.moveaxis(series.pixels[:, 0], 0, -1).astype(float), maxit=1, verbose=0
        )
        found["mdreg"] = fields[truth.labels[0, 0] == 2][..., 0].mean(axis=0) * series.spacing[1]

    seconds = timed(ours, 3)
    for name, baseline in {"SimpleITK": rigid, "mdreg": model_driven}.items():
        if not find_spec(name):
            print(f"{name} is not installed")
            continue
        theirs = timed(baseline)
        errors = [np.std(found[who] - truth.shifts_mm) for who in ("ours", name)]
        row(
            f"Tracking against {name}",
            seconds,
            theirs,
            "(error {:.2f} against {:.2f} mm)".format(*errors),
        )


def targets():
    truth = standard()
    series, result = truth.series, kidney_unls.segment(truth.series)
    per_256, per_192 = script(PAPER_NETWORK)
    scaled = series.pixels[:, 0] / series.pixels.max()
    all_chan_vese = timed(lambda: [chan_vese(frame) for frame in scaled])
    cold, _ = segment_cold(series, 5)
    row("Cold command against the paper's network", cold, 80 * per_256)
    row("Cold command against Chan-Vese", cold, all_chan_vese)
    cold, memory = segment_cold(volume().series)
    row("Cold command on 192x192x30x74", cold, 30 * 74 * per_192, f"({memory:.2f} GB)")

    evidence = result.evidence
    force = sum(evidence.maps(20))[0] - 1
    row(
        "Level set on a whole frame",
        timed(lambda: LevelSet(force, evidence.grid.solver_spacing, evidence.settings).settle(), 9),
        all_chan_vese / 80,
    )
    points = circle(series, (0, 125, 75), 35)
    row(
        "One correction spread",
        timed(lambda: kidney_unls.correct_outline(series, result, 20, points, 1), 5),
        all_chan_vese,
    )
    tracking_targets(truth, evidence)


def against_the_release():
    """The same files through the release, which is taken from the git history."""
    for name, series, repeats in (("2D", standard().series, 5), ("3D", volume().series, 3)):
        ours, memory = segment_cold(series, repeats)
        with chdir(released(WORK)):  # where `python -m` looks first
            theirs, _ = command(
                "segment",
                WORK / "series.nii.gz",
                "-o",
                WORK / "old",
                "--overwrite",
                repeats=repeats,
            )
        row(f"Cold command, {name}, against the release", ours, theirs, f"({memory:.2f} GB)")
    (ours,) = script(MOTION_CORRECTED, WORK / "series.nii.gz", WORK / "corrected")
    with chdir(released(WORK)):
        (theirs,) = script(MOTION_CORRECTED, WORK / "series.nii.gz", WORK / "old-corrected")
    row("The motion-corrected series, 3D, against the release", ours, theirs)


def contour():
    """Through the API, beside the release's correction by the same points, and SAM if it is there."""
    sam = None
    if find_spec("transformers"):
        box = np.array([[(90, 50), (160, 100)]])
        sam = timed(partial(masks_in, standard().series.pixels[20, 0], box), 3)
    for name, phantom in (("2D", standard()), ("3D", volume())):
        series, truth = phantom.series, phantom.labels[20] == 1
        points = on_slice(series, truth, corners, np.random.default_rng(0))
        write_nifti(WORK / "series.nii.gz", series.pixels, series.affine, series.times_s)
        np.save(WORK / "points.npy", points)
        with chdir(released(WORK)):
            (theirs,) = script(RELEASED_CORRECTION, WORK / "series.nii.gz", WORK / "points.npy")
        result, click = kidney_unls.segment(series), (3 * points[0] + points.mean(axis=0)) / 4
        row(f"{name}, first answer", timed(partial(preview_contour, series, points, 20), 9), sam)
        for title, work in {
            "contour dragged": partial(kidney_unls.segment_contour, series, points, 20, 1, result),
            "click": partial(kidney_unls.refine, series, result, click, 20, 1),
            "contour with no result": partial(kidney_unls.segment_contour, series, points, 20),
        }.items():
            row(f"{name}, {title}", timed(work, 3), theirs)


def waits():
    import pydicom

    from support import series_path

    series = kidney_unls.simulate_series(frames=100, size=128, slices=30).series
    image = pydicom.dcmread(series_path("pisa") / "I00")
    image.Rows, image.Columns, image.PixelSpacing = 128, 128, list(series.spacing[1:])
    (folder := WORK / "studies/dicom").mkdir(parents=True)
    for number, (frame, k) in enumerate(np.ndindex(100, 30)):
        image.ImagePositionPatient, image.PixelData = (
            [0, round(k * 2.8, 1), 0],
            series.pixels[frame, k].tobytes(),
        )
        image.TriggerTime, image.TemporalPositionIdentifier, image.InstanceNumber = (
            3000 * frame,
            frame + 1,
            number,
        )
        image.SOPInstanceUID = pydicom.uid.generate_uid()
        image.save_as(folder / f"{number}.dcm")
    row("Reading 3,000 DICOM files", timed(lambda: kidney_unls.read_series(folder)))
    series = kidney_unls.read_series(folder)
    result = kidney_unls.segment(series)
    for extra in ((), ("probability",), ("motion-corrected",), ("dicom-seg",)):
        row(
            f"Writing their results {extra}",
            timed(
                lambda e=extra: kidney_unls.write_results(
                    series, result, WORK / "w", extras=e, overwrite=True
                )
            ),
        )
    row("function", command("function", WORK / "w/curves.csv", "--right-ml", 1, "--left-ml", 1)[0])
    row("report", command("report", WORK / "w")[0])
    (WORK / "cohort").mkdir()
    series = standard().series
    for number in range(10):
        write_nifti(WORK / f"cohort/{number}.nii.gz", series.pixels + number, series.affine)
    row(
        "batch of 10 series of 80 frames",
        command("batch", WORK / "cohort", "-o", WORK / "batch")[0],
    )


PARTS = {
    "targets": targets,
    "release": against_the_release,
    "contour": contour,
    "waits": waits,
}

if __name__ == "__main__":
    run(PARTS)
