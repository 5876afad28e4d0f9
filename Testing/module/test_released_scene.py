"""Scenes saved by version 0.1.0, of simulated series. Beside each: what that version showed."""

import numpy as np

from support import ROOT

RELEASED = ROOT / "Testing/released/scene"


def test_a_released_scene_opens_whole(application, logic):
    application.load(RELEASED / "slice.mrb")
    saved = np.load(RELEASED / "slice.npz")
    assert np.array_equal(logic.runner.run(logic.result().labels()), saved["labels"])
    assert logic.result().reviewedFrames() == [0, 3, 5]
    assert logic.functionNodes().numbers() == saved["numbers"].tolist()
