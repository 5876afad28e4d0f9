import json
import subprocess
import sys
from dataclasses import replace

import keras
import numpy as np
import onnxruntime
import pytest
import tensorflow as tf

from benchmarks.simulated import simulate
from kidney_unls import Settings, segment
from kidney_unls.evaluation.cases import write_case
from kidney_unls.io.nifti import write_nifti
from kidney_unls.network.images import preprocess
from kidney_unls.network.model import BUNDLED, load_model
from kidney_unls.training import bundled, site
from kidney_unls.training.division import touching_graft
from kidney_unls.training.examples import automatic_examples
from kidney_unls.training.export import export_onnx
from kidney_unls.training.fit import Plan, cut_on_plateau, fit
from kidney_unls.training.networks import BidirectionalConvLSTM, Design, paper_filters
from kidney_unls.training.simulator.anatomy import Anatomy, load_shapes
from kidney_unls.training.simulator.bodies import body_from_ct
from kidney_unls.training.simulator.scenes import View
from kidney_unls.training.simulator.series import scan_series
from kidney_unls.training.slices import ct_slices, draw_batch, labelled_slices
from kidney_unls.training.stream import simulate_batch, simulated_batches
from support import agreement, data, phantom, real, score

RNG = np.random.default_rng(0)
IMAGES = RNG.random((2, 24, 32, 1), np.float32)


@pytest.fixture(scope="module")
def anatomy():
    """A body and a kidney that were held out of training."""
    rng = np.random.default_rng(0)
    body = body_from_ct(data("train/ct_btcv/12"), rng)
    shapes = load_shapes(data("train/shapes_kits19/case_00000.nii.gz"), rng)
    return Anatomy([body], [body.scan], shapes + body.scan.kidneys)


@pytest.fixture(scope="module")
def cases(tmp_path_factory):
    """A site that outlines generously, so that there is something to learn."""
    from scipy import ndimage

    folder = tmp_path_factory.mktemp("cases")
    for seed in range(3):
        one = phantom(seed=seed, frames=10)
        write_case(one.series, ndimage.grey_dilation(one.labels, (1, 1, 3, 3)), [0, 7, 9], folder)
    return folder


@pytest.fixture
def eagerly():
    """For a step or two, building TensorFlow's graph takes longer than doing without it."""
    tf.config.run_functions_eagerly(True)
    yield
    tf.config.run_functions_eagerly(False)


def test_our_convlstm_equals_keras_bidirectional_one():
    pair = RNG.normal(size=(3, 2, 8, 8, 5)).astype(np.float32)
    ours = BidirectionalConvLSTM(4)
    theirs = keras.layers.Bidirectional(keras.layers.ConvLSTM2D(4, 3, padding="same"))
    ours([pair[:, 0], pair[:, 1]])
    expected = theirs(pair)
    forward, backward = theirs.forward_layer.get_weights(), theirs.backward_layer.get_weights()
    ours.from_input.set_weights(
        [np.concatenate([forward[n], backward[n]], axis=-1) for n in (0, 2)]
    )
    for convolution, weights in zip(ours.from_state, (forward, backward), strict=True):
        convolution.set_weights([weights[1]])
    assert np.allclose(ours([pair[:, 0], pair[:, 1]]), expected, atol=1e-5)


@pytest.mark.parametrize(("name", "millions"), [("unet", 7.7), ("bcd_unet", 20.2)])
def test_the_papers_networks_have_their_size(name, millions):
    network = Design(architecture=name, filters=paper_filters()).build()
    assert network.count_params() == pytest.approx(millions * 1e6, rel=0.03)


def test_the_bundled_network_is_its_keras_weights_in_8_bits():
    network = bundled.COURSES["automatic"].design.build()
    network.load_weights(BUNDLED / "network.weights.h5")
    inputs = preprocess(phantom().series).stack.inputs(9, 0)[None]
    expected = np.asarray(keras.ops.sigmoid(network.predict_on_batch(inputs)))[..., :3]
    found, kidney = load_model().network.run(inputs), expected[..., 0] > 0.5
    assert kidney.any()
    assert agreement(found[..., 0] > 0.5, kidney) > 0.99
    assert np.abs(found - expected)[kidney].mean(axis=0).max() < 0.01


def test_a_network_learns_and_exports(tmp_path):
    network = Design(architecture="unet", filters=paper_filters(4)).build(dropout=0.5)
    batch = IMAGES, np.repeat(IMAGES > 0.5, 3, axis=-1).astype(np.float32)
    plan = Plan(
        optimizer=keras.optimizers.Adam(),
        rate=cut_on_plateau(1e-2),
        with_dice=False,
        steps=6,
        epoch_steps=3,
    )
    first, last = fit(network, plan, lambda _: batch, batch, tmp_path)
    assert last["loss"] < first["loss"]
    export_onnx(network, tmp_path / "network.onnx")
    (found,) = onnxruntime.InferenceSession(tmp_path / "network.onnx").run(None, {"image": IMAGES})
    assert np.allclose(found, keras.ops.sigmoid(network(IMAGES))[..., :3], atol=2e-3)


@pytest.mark.usefixtures("eagerly")
def test_a_resumed_run_equals_an_unbroken_one(tmp_path):
    def batch(step):
        images = np.random.default_rng(step).random((2, 16, 16, 1), np.float32)
        return images, np.repeat(images > 0.5, 3, axis=-1).astype(np.float32)

    def train(steps, work):
        keras.utils.set_random_seed(0)
        plan = Plan(
            optimizer=keras.optimizers.Adam(),
            rate=cut_on_plateau(1e-2),
            with_dice=True,
            steps=steps,
            epoch_steps=2,
        )
        fit(
            network := Design(architecture="unet", filters=(4, 4, 4, 4)).build(),
            plan,
            batch,
            batch(99),
            tmp_path / work,
        )
        return network.get_weights()[0]

    half = train(2, "broken")
    assert np.allclose(whole := train(4, "broken"), train(4, "unbroken"), atol=1e-5)
    assert not np.allclose(half, whole, atol=1e-3)


def test_the_papers_rate_is_cut_by_a_tenth_after_ten_epochs_without_gain():
    rates = [cut_on_plateau(1)(0, [{"held_out_loss": 1}] * epochs) for epochs in (10, 11, 20, 21)]
    assert rates == pytest.approx([1, 0.9, 0.9, 0.81])


@pytest.mark.parametrize("course", bundled.COURSES)
def test_the_simulator_labels_what_it_paints(anatomy, course):
    inputs, labels = simulate_batch(bundled.COURSES[course].draw, anatomy, 16, [1])
    found = (load_model().prompted if course == "prompted" else load_model().network).run(inputs)
    assert agreement(found[..., 0] > 0.5, labels[..., 0] > 0.5) > 0.75


def test_a_batch_depends_on_its_step_alone(anatomy):
    def last_batch(steps, workers):
        options = {"size": 4, "patients": 1, "seed": 0, "workers": workers}
        with simulated_batches(automatic_examples, anatomy, **options) as batch_for_step:
            return [batch_for_step(step)[0] for step in steps]

    *_, earlier, unbroken = last_batch(range(3), 2)
    assert np.array_equal(unbroken, last_batch([2], 1)[0])
    assert not np.array_equal(unbroken, earlier)


@pytest.mark.parametrize("kind", ["graft", "polycystic", "dilated", "tumour", "child"])
def test_unusual_patients_are_segmented(anatomy, kind):
    series, truth = simulate(kind, anatomy, 100)
    assert agreement(segment(series).labels, truth) > 0.85


def test_a_horseshoe_is_a_right_and_a_left_kidney(anatomy):
    series, truth = simulate("horseshoe", anatomy, 101, slices=24)
    assert agreement(segment(series).labels, truth) > 0.9


def test_a_graft_that_touches_a_native_kidney_is_divided_from_it(anatomy):
    rng = np.random.default_rng(1)
    patient, meeting, plane = touching_graft(anatomy, rng)
    view = View(meeting, plane * 1.0, np.array([-2.5, 2.5]), (128, 128), 2.5)
    series, truth = scan_series(patient, view, np.array([0.5]), rng)
    result = segment(series)
    assert "divided" in {one.flag.code for one in result.evidence.flags}
    assert agreement(result.labels, truth) > 0.9


@pytest.mark.usefixtures("eagerly")
def test_a_whole_model_is_made_from_scratch(anatomy, tmp_path):
    courses = {
        name: replace(
            one,
            design=replace(one.design, architecture="unet", filters=(4,) * 4),
            steps=1,
            batch=2,
            patients=1,
        )
        for name, one in bundled.COURSES.items()
    }
    for name, course in courses.items():
        bundled.train(course, anatomy, anatomy, tmp_path / name, seed=0, workers=1)
    bundled.write_model(
        tmp_path / "model", courses, tmp_path, anatomy, anatomy, name="new", series=6, seed=0
    )
    model = load_model(tmp_path / "model")
    assert (model.name, model.network.outputs, model.prompted.outputs) == ("new", 3, 2)
    assert set(model.classifier) == set(load_model().classifier)
    assert model.manifest["history"]["prompted"][-1]["step"] == 1
    assert b"QuantizeLinear" in (tmp_path / "model/network.onnx").read_bytes()


@pytest.mark.parametrize("style", ["paper", "scanner"])
def test_augmentation_keeps_track_of_the_midline(style):
    series = phantom().series
    _, labels = draw_batch(
        [labelled_slices(series, replace(series, pixels=phantom().labels))], 40, style, RNG, 5
    )
    both = [
        one
        for one in labels
        if (one[..., 2] > 0.9).sum() > 100 < (one[..., 0] - one[..., 2] > 0.9).sum()
    ]
    assert len(both) > 5
    assert all(
        np.nonzero(one[..., 2] > 0.9)[1].mean()
        < np.nonzero(one[..., 0] - one[..., 2] > 0.9)[1].mean()
        for one in both
    )


def test_subjects_are_never_shared_between_training_and_testing():
    training, watched, tested = site.split_subjects(list(range(45)), site.Recipe.named("paper"))
    assert (len(training), len(watched), len(tested)) == (18, 12, 15)
    assert len({*training, *watched, *tested}) == 45


def test_fine_tuning_learns_the_site_and_keeps_pisa(command, cases, tmp_path, monkeypatch):
    monkeypatch.setattr(site, "_FINE_TUNING_EPOCH_STEPS", 8)  # a short run, at a higher rate
    monkeypatch.setattr(site, "_BATCH", 2)
    status, output, _ = command(
        "train",
        cases,
        "-o",
        model := tmp_path / "model",
        "--rebuild-prior",
        "--epochs",
        2,
        "--rate",
        3e-4,
    )
    before, tuned = (
        float(line.split("|")[3].split()[0]) for line in output.splitlines() if "| unls" in line
    )
    assert (status, tuned > before) == (0, True)
    made = {path.name for path in model.glob("[!.]*")}
    assert made ^ {path.name for path in BUNDLED.iterdir()} == {"loss.svg", "prompted.onnx"}
    assert list(tmp_path.iterdir()) == [model]
    assert load_model(model).priors[2].shapes == 4
    series, reference = real("pisa")
    before, after = (
        score(segment(series, Settings(model=m)).labels, reference)["dice"]
        for m in (None, str(model))
    )
    assert after > before - 0.02


def test_the_papers_recipe_runs_with_ct(command, cases, tmp_path):
    (case := tmp_path / "kits/case_00000").mkdir(parents=True)
    volume = phantom(slices=21, size=96)
    write_nifti(case / "imaging.nii.gz", volume.series.pixels[8] - 200, volume.series.affine)
    write_nifti(
        case / "segmentation.nii.gz", (volume.labels[8] > 0).astype(np.uint8), volume.series.affine
    )
    assert 8 < len(ct_slices(case.parent)) < 21
    options = (
        "--recipe",
        "paper",
        "--architecture",
        "unet",
        "--width",
        4,
        "--epochs",
        2,
        "--ct",
        case.parent,
    )
    assert command("train", cases, "-o", tmp_path / "model", *options)[0] == 0
    manifest = json.loads((tmp_path / "model/model.json").read_text())
    assert (manifest["architecture"], len(manifest["history"]), manifest["recipe"]["dropout"]) == (
        "unet",
        2,
        0.5,
    )


def test_too_few_subjects_and_a_missing_extra_are_explained(command, cases, tmp_path):
    assert "at least 3" in command("train", next(cases.iterdir()), "-o", tmp_path / "model")[2]
    script = "import sys; sys.modules['tensorflow'] = None; from kidney_unls.cli import main; sys.exit(main())"
    ran = subprocess.run(
        [sys.executable, "-c", script, "train", cases, "-o", tmp_path],
        capture_output=True,
        text=True,
        check=False,
    )
    assert (ran.returncode, ".[train]" in ran.stderr) == (1, True)
