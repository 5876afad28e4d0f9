"""Writes trained networks, priors and a classifier as a model folder."""

from __future__ import annotations

import json
from collections.abc import Mapping
from dataclasses import asdict
from pathlib import Path

import keras
import numpy as np
import onnx
import tensorflow as tf
import tf2onnx

from ..network import model
from ..prior.population import ShapePrior
from .networks import Design


def write_network(folder: Path, design: Design, network: keras.Model) -> None:
    """The automatic network, to run and to fine-tune. Half precision halves both files."""
    export_onnx(network, folder / model.NETWORK)
    halved = design.build(precision="float16")
    halved.set_weights(network.get_weights())
    halved.save_weights(folder / model.WEIGHTS)


def write_priors(folder: Path, priors: Mapping[int, ShapePrior]) -> None:
    arrays = {
        f"{name}_{n}d": getattr(prior, name)
        for n, prior in priors.items()
        for name in ("count", "shapes")
    }
    np.savez_compressed(folder / model.PRIOR, **arrays)


def write_classifier(folder: Path, classifier: Mapping[str, Mapping[str, float]]) -> None:
    _write_json(folder / model.CLASSIFIER, classifier)


def write_manifest(folder: Path, design: Design, facts: Mapping[str, object]) -> None:
    """Last, since it holds the other files' checksums."""
    names = (model.NETWORK, model.PROMPTED, model.PRIOR, model.CLASSIFIER, model.WEIGHTS)
    files = (folder / name for name in names if (folder / name).exists())
    checksums = {file.name: model.checksum(file.read_bytes()) for file in files}
    manifest = {"format_version": model.FORMAT_VERSION, **asdict(design), "sha256": checksums}
    _write_json(folder / model.MANIFEST, manifest | dict(facts))


def export_onnx(network: keras.Model, path: Path) -> None:
    """Write `network` with a sigmoid on its end. Its kernels are stored in half precision."""
    signature = [tf.TensorSpec(network.input_shape, tf.float32, name="image")]
    predict = tf.function(
        lambda image: tf.sigmoid(network(image)[..., :-1]), input_signature=signature
    )
    exported, _ = tf2onnx.convert.from_function(predict, signature, opset=17)
    for tensor in exported.graph.initializer:
        if tensor.data_type == onnx.TensorProto.FLOAT and min(tensor.dims[:2], default=0) > 1:
            name, values = tensor.name, onnx.numpy_helper.to_array(tensor).astype(np.float16)
            tensor.CopyFrom(onnx.numpy_helper.from_array(values, f"{name}/half"))
            cast = onnx.helper.make_node("Cast", [tensor.name], [name], to=onnx.TensorProto.FLOAT)
            exported.graph.node.insert(0, cast)
    onnx.save(exported, path)


def _write_json(path: Path, content: object) -> None:
    path.write_bytes((json.dumps(content, indent=1) + "\n").encode())
