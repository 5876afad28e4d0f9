"""A model folder: the ONNX network, its Keras weights, the shape priors and a card."""

from __future__ import annotations

import json
import os
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np

from ..core.arrays import Array
from ..core.errors import KidneyUNLSError
from ..prior.population import ShapePrior

FORMAT_VERSION = 1
# Only ONNX Runtime's GPU builds offer the first three.
_PROVIDERS = [f"{name}ExecutionProvider" for name in ("CUDA", "ROCM", "Dml", "CPU")]
BUNDLED = Path(__file__).parents[1] / "bundled_model"
MANIFEST, NETWORK, WEIGHTS, PRIOR = "model.json", "network.onnx", "network.weights.h5", "prior.npz"


@dataclass(frozen=True)
class Model:
    name: str
    priors: dict[int, ShapePrior]  # by the number of dimensions
    session: Any

    def predict(self, images: Array) -> Array:
        """The network's three probabilities (n, rows, columns, 3) for normalised images."""
        outputs: list[Array] = self.session.run(None, {"image": images[..., None]})
        return outputs[0]


def load_model(folder: Path | str | None = None) -> Model:
    """Open a model folder, by default the bundled one. No code in the folder is run."""
    return _bundled() if folder is None else _load(Path(folder))


@lru_cache(maxsize=1)
def _bundled() -> Model:
    return _load(BUNDLED)


def _load(folder: Path) -> Model:
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # read when the library is first imported
    import onnxruntime

    onnxruntime.disable_telemetry_events()
    try:
        manifest = json.loads((folder / MANIFEST).read_bytes())
        if manifest["format_version"] > FORMAT_VERSION:
            raise KidneyUNLSError(f"The model {folder} needs a newer version of KidneyUNLS.")
        with np.load(folder / PRIOR) as stored:
            priors = {
                n: ShapePrior(stored[f"count_{n}d"], int(stored[f"shapes_{n}d"])) for n in (2, 3)
            }
        options = onnxruntime.SessionOptions()
        options.log_severity_level = 4
        options.intra_op_num_threads = 1  # an image for each core is faster than sharing each image
        providers = [name for name in _PROVIDERS if name in onnxruntime.get_available_providers()]
        session = onnxruntime.InferenceSession((folder / NETWORK).read_bytes(), options, providers)
        if session.get_outputs()[0].shape[-1] != 3:
            raise KidneyUNLSError(f"The network in {folder} was not made by KidneyUNLS.")
        return Model(str(manifest["name"]), priors, session)
    except KidneyUNLSError:
        raise
    except Exception as error:  # ONNX Runtime's errors share no narrower base
        raise KidneyUNLSError(f"The model {folder} is missing, damaged or incomplete.") from error
