"""U-Net and BCD-UNet (Azad et al. 2019), at any width; the paper's is 64.

Both take normalised images and give four logits a pixel. The first, that it is kidney, is the
published network's output. The others are read off the bottom of the U, which sees widest: that
a kidney here is a transplant; that the body's midline lies towards the higher columns; and a
coarse copy of the first, which only serves to make the bottom learn.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import keras
from keras import layers, ops

Tensor = Any
PAPER_WIDTH = 64


class BidirectionalConvLSTM(layers.Layer):
    """A ConvLSTM over two feature maps, run in both orders; returns both final states.

    Equal to `Bidirectional(ConvLSTM2D(filters, 3, padding="same"))`, unrolled into plain
    convolutions so that it exports to ONNX and runs fast.
    """

    def __init__(self, filters: int, **options: Any) -> None:
        super().__init__(**options)
        self.filters = filters
        self.from_input = layers.Conv2D(8 * filters, 3, padding="same")
        self.from_state = [
            layers.Conv2D(4 * filters, 3, padding="same", use_bias=False) for _ in range(2)
        ]

    def build(self, shapes: list[tuple[int | None, ...]]) -> None:
        self.from_input.build(shapes[0])
        for convolution in self.from_state:
            convolution.build((*shapes[0][:-1], self.filters))

    def call(self, pair: list[Tensor]) -> Tensor:
        (first_forward, first_backward), (second_forward, second_backward) = (
            ops.split(self.from_input(item), 2, axis=-1) for item in pair
        )
        forward = self._two_steps(first_forward, second_forward, self.from_state[0])
        backward = self._two_steps(second_backward, first_backward, self.from_state[1])
        return ops.concatenate([forward, backward], axis=-1)

    @staticmethod
    def _two_steps(first: Tensor, second: Tensor, from_state: layers.Layer) -> Tensor:
        admit, _, candidate, emit = ops.split(first, 4, axis=-1)  # nothing to forget yet
        cell = ops.sigmoid(admit) * ops.tanh(candidate)
        state = ops.sigmoid(emit) * ops.tanh(cell)
        admit, keep, candidate, emit = ops.split(second + from_state(state), 4, axis=-1)
        cell = ops.sigmoid(keep) * cell + ops.sigmoid(admit) * ops.tanh(candidate)
        return ops.sigmoid(emit) * ops.tanh(cell)


def unet(width: int = PAPER_WIDTH, dropout: float = 0.0) -> keras.Model:
    """The plain U-Net: skips are concatenated."""
    return _u_shape("unet", width, dropout, _two_convolutions, lambda _: layers.Concatenate())


def bcd_unet(width: int = PAPER_WIDTH, dropout: float = 0.0) -> keras.Model:
    """U-Net with three dense blocks at the bottom and a bidirectional ConvLSTM at each skip."""
    if width % 4:
        raise ValueError(f"The width of a BCD-UNet must be a multiple of 4, not {width}.")
    return _u_shape(
        "bcd_unet", width, dropout, _dense_blocks, lambda n: BidirectionalConvLSTM(n // 4)
    )


ARCHITECTURES = {"bcd_unet": bcd_unet, "unet": unet}


def _u_shape(
    name: str,
    width: int,
    dropout: float,
    bottom: Callable[[Tensor, int], Tensor],
    join: Callable[[int], layers.Layer],
) -> keras.Model:
    features = image = keras.Input((None, None, 1), name="image")
    skips = {}
    for filters in (width, 2 * width, 4 * width):
        skips[filters] = _two_convolutions(features, filters)
        features = layers.MaxPooling2D()(layers.Dropout(dropout)(skips[filters]))
    features = bottom(features, 8 * width)
    context = layers.UpSampling2D(8)(layers.Conv2D(3, 1, name="context")(features))
    for filters, skip in reversed(skips.items()):
        features = _activate(layers.Conv2DTranspose(filters, 2, 2, use_bias=False)(features))
        features = _two_convolutions(join(filters)([skip, features]), filters)
    kidney = layers.Conv2D(1, 1, name="kidney")(features)
    return keras.Model(image, layers.Concatenate()([kidney, context]), name=name)


def _dense_blocks(features: Tensor, filters: int) -> Tensor:
    first = _two_convolutions(features, filters)
    second = _two_convolutions(first, filters)
    return _two_convolutions(layers.Concatenate()([first, second]), filters)


def _two_convolutions(features: Tensor, filters: int) -> Tensor:
    for _ in range(2):
        features = _activate(layers.Conv2D(filters, 3, padding="same", use_bias=False)(features))
    return features


def _activate(features: Tensor) -> Tensor:
    return layers.ReLU()(layers.BatchNormalization(momentum=0.98)(features))
