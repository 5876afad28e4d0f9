"""Times the panel in the stand-in for Slicer, on simulated series. Keep the machine idle."""

import time

import numpy as np

from benchmarks.timing import WORK, drag_a_corner, row, run, segment_cold, standard, timed, volume


def panel():
    from host.user import QtCore, User  # isort: skip  first: it chooses the off-screen platform
    from host.desktop import Desktop

    desktop = Desktop()
    row("Loading the module", timed(lambda: __import__("KidneyUNLS")))
    for name, series in (
        ("80 frames", standard().series),
        ("192x192x30x74", volume().series),
    ):
        cold, _ = segment_cold(series)
        user, ticks = User(desktop), []
        user.path = WORK / "series.nii.gz"
        user.pause(1500)
        (timer := QtCore.QTimer()).timeout.connect(
            lambda ticks=ticks: ticks.append(time.perf_counter())
        )
        timer.start(1)
        user.ui.watchCheck.checked = False

        def step(title, work, baseline=None, name=name, ticks=ticks):
            ticks.clear()
            seconds = timed(work)
            row(
                f"{name}, {title}",
                seconds,
                baseline,
                f"(longest hold {np.diff(ticks).max(initial=0) * 1000:.0f} ms)",
            )

        def release(user=user):  # a dragged corner, until the first answer shows
            drag_a_corner(user.logic.kidneyContour(1))
            user.waitUntil(lambda: user.logic.display.replaced is not None)

        def scrub(user=user):
            for frame in range(20):
                user.ui.frameSlider.value = frame
                user.pause(1)

        step("open", lambda user=user: user.click("openFileAction"))
        step("Segment and function", lambda user=user: user.click("segmentButton"), cold)
        user.pause(300)
        step("contour released until the first answer", release)
        step(
            "and until all frames are outlined",
            lambda u=user: u.waitUntil(lambda: not u.runner.busy),
        )
        user.waitUntilIdle()
        step("scrub 20 frames, drawn in software", scrub)
        for kind in ("Nifti", "Nrrd", "Sequence", "Segmentation", "Scene"):
            user.path = WORK / f"{name}{kind}"
            step(f"export {kind}", lambda user=user, kind=kind: user.click(f"all{kind}Action"))
        assert not user.messages, user.messages
        timer.stop()
    desktop.widget.cleanup()


if __name__ == "__main__":
    run({"panel": panel})
