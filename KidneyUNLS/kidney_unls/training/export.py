"""Writes a trained network and its priors as a model folder."""

from __future__ import annotations

import json
from pathlib import Path

import keras
import numpy as np
import onnx
import tensorflow as tf
import tf2onnx

from ..network import model
from ..prior.population import ShapePrior


def write_model(
    folder: Path, network: keras.Model, priors: dict[int, ShapePrior], facts: dict[str, object]
) -> None:
    # A model that was never compiled saves no optimiser state.
    keras.Model(network.inputs, network.outputs).save_weights(folder / model.WEIGHTS)
    export_onnx(network, folder / model.NETWORK)
    arrays = {
        f"{name}_{n}d": getattr(prior, name)
        for n, prior in priors.items()
        for name in ("count", "shapes")
    }
    np.savez_compressed(folder / model.PRIOR, **arrays)
    width = network.get_layer("kidney").kernel.shape[2]
    manifest = {
        "format_version": 1,
        "architecture": network.name,
        "width": width,
        **facts,
    }
    (folder / model.MANIFEST).write_text(json.dumps(manifest, indent=1) + "\n")


def export_onnx(network: keras.Model, path: Path) -> None:
    """Write `network` with a sigmoid on its end: `image` (n, rows, columns, 1) to probabilities."""
    signature = [tf.TensorSpec((None, None, None, 1), tf.float32, name="image")]
    predict = tf.function(
        lambda image: tf.sigmoid(network(image)[..., :3]), input_signature=signature
    )
    exported, _ = tf2onnx.convert.from_function(predict, signature, opset=17)
    onnx.save(exported, path)
