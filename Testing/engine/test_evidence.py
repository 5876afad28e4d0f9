"""What a result records, how it is stored, and the package's public names."""

import ast
import inspect
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import kidney_unls
from kidney_unls import Flag, KidneyUNLSError, Settings
from kidney_unls.io.evidence import dump_evidence, load_evidence
from kidney_unls.network.model import load_model
from kidney_unls.outlining import settle
from support import ROOT, phantom, segmented

RELEASED = ROOT / "Testing" / "released"


def test_stored_evidence_gives_the_same_labels_and_says_what_made_it():
    evidence = load_evidence(dump_evidence(segmented().evidence))
    assert np.array_equal(settle(evidence).labels, segmented().labels)
    assert evidence.images == phantom().series.fingerprint
    assert evidence.model_digest == load_model().digest
    assert [kidney.side for kidney in evidence.kidneys] == [1, 2]


def test_evidence_of_format_1_opens_whole():
    """Made by release 0.1.0 from a simulated series, corrected on frame 1, with flags of each scope."""
    evidence = load_evidence((RELEASED / "evidence_1.npz").read_bytes())
    for opened in (evidence, load_evidence(dump_evidence(evidence))):
        assert [(one.flag, one.label, one.frame) for one in opened.flags] == [
            (Flag.NOISY, None, None),
            (Flag.FRAME_DISAGREES, 1, 2),
            (Flag.NOT_TRACKED, 1, 3),
            (Flag.KIND_UNKNOWN, 2, None),
            (Flag.DIVIDED, 2, None),
        ]
        assert (opened.corrected, opened.edited_frames, opened.images) == (True, [1], None)
        with np.load(RELEASED / "evidence_1_labels.npz") as released:
            assert np.array_equal(settle(opened).labels, released["labels"])


def test_a_result_refuses_other_images_on_the_same_grid():
    series = phantom().series
    segmented().check_belongs_to(replace(series, pixels=series.pixels.copy()).with_times(2))
    pixels = series.pixels.copy()
    pixels[7, 0, 70, 70] += 1
    with pytest.raises(KidneyUNLSError, match="other images"):
        kidney_unls.correct(replace(series, pixels=pixels), segmented(), 0, segmented().labels[0])


@pytest.mark.parametrize("name", ["method", "kidneys"])
def test_an_unknown_choice_is_refused(name):
    with pytest.raises(KidneyUNLSError, match=f"{name} must be one of"):
        Settings(**{name: "graft"})


def test_editors_and_dir_see_the_same_documented_names():
    tree = ast.parse(Path(kidney_unls.__file__).read_text())
    typed = {node.asname for node in ast.walk(tree) if isinstance(node, ast.alias)} - {None}
    assert typed == set(dir(kidney_unls)) - {"__version__"}
    manual = (ROOT / "docs" / "python.md").read_text(encoding="utf-8")
    assert [name for name in typed if f"`{name}" not in manual] == []
    assert all(inspect.getdoc(getattr(kidney_unls, name)) for name in typed)
