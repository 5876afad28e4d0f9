"""Runs an exported network with ONNX Runtime."""

from __future__ import annotations

import os
from contextlib import AbstractContextManager, nullcontext
from threading import Lock
from typing import Any

import numpy as np

from ..core.arrays import Array

_DIRECT_ML = "DmlExecutionProvider"
# Only ONNX Runtime's GPU builds offer the first three.
_PROVIDERS = ("CUDAExecutionProvider", "ROCMExecutionProvider", _DIRECT_ML, "CPUExecutionProvider")


class Network:
    """Takes images (n, rows, columns, inputs) to probabilities (n, rows, columns, outputs)."""

    def __init__(self, onnx: bytes) -> None:
        os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # read when the library is first imported
        import onnxruntime

        onnxruntime.disable_telemetry_events()
        providers = [name for name in _PROVIDERS if name in onnxruntime.get_available_providers()]
        options = onnxruntime.SessionOptions()
        options.log_severity_level = 4
        options.intra_op_num_threads = 1  # an image for each core is faster than sharing each image
        self._turn: AbstractContextManager[Any] = nullcontext()
        if _DIRECT_ML in providers:  # it allows neither memory patterns nor two runs at once
            options.enable_mem_pattern = False
            self._turn = Lock()
        self._session = onnxruntime.InferenceSession(onnx, options, providers)
        self.inputs: int = self._session.get_inputs()[0].shape[-1]
        self.outputs: int = self._session.get_outputs()[0].shape[-1]

    def run(self, images: Array) -> Array:
        with self._turn:
            found: list[Array] = self._session.run(
                None, {"image": np.ascontiguousarray(images, np.float32)}
            )
        return found[0]
