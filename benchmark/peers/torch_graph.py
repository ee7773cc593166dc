"""An ncnn model as a PyTorch function. Every tensor has a batch axis in front of ncnn's axes."""

import math
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

Function = Callable[..., Any]
FP16_TAG = 0x01306B47
THE_REST = -233


class Weights:
    """Reads a .bin file's arrays in order, as fp16 where the device is a GPU."""

    def __init__(self, path: Path, device: str) -> None:
        self.data = path.read_bytes()
        self.offset = 0
        self.device = device
        self.dtype = torch.float16 if device == "cuda" else torch.float32

    def _read(self, kind: str, count: int) -> Any:
        values = np.frombuffer(self.data, kind, count, self.offset)
        self.offset += -(-values.nbytes // 4) * 4
        return values

    def raw(self, *shape: int, kind: str = "<f4") -> Tensor:
        values = self._read(kind, math.prod(shape)).reshape(shape)
        return channels_last(torch.tensor(values).to(self.device, self.dtype))

    def tagged(self, *shape: int) -> Tensor:
        return self.raw(*shape, kind={0: "<f4", FP16_TAG: "<f2"}[int(self._read("<u4", 1)[0])])


class Params:
    def __init__(self, pairs: Sequence[str]) -> None:
        self.values: dict[int, list[float]] = {}
        for key, text in (pair.split("=") for pair in pairs):
            numbers = [float(number) for number in text.split(",")]
            self.values.update({int(key): numbers} if int(key) >= 0 else {-int(key) - 23300: numbers[1:]})

    def __call__(self, key: int, default: int = 0) -> int:
        return int(self.real(key, default))

    def real(self, key: int, default: float = 0) -> float:
        return self.values.get(key, [default])[0]

    def ints(self, key: int) -> list[int]:
        return [int(value) for value in self.values[key]]

    def pair(self, width_key: int, default: int = 0) -> tuple[int, int]:
        """A (height, width) whose height is ten ids on."""
        return self(width_key + 10, self(width_key, default)), self(width_key, default)


def channels_last(x: Tensor) -> Tensor:
    return x.contiguous(memory_format=torch.channels_last) if x.dim() == 4 else x


def axis(number: int) -> int:
    return number + 1 if number >= 0 else number


def hard_sigmoid(alpha: float, beta: float) -> Function:
    return lambda x: (x * alpha + beta).clamp(0, 1)


def hard_swish(alpha: float, beta: float) -> Function:
    return lambda x: x * (x * alpha + beta).clamp(0, 1)


def fused_activation(p: Params) -> Function:
    a, b, *_ = [*p.values.get(10, []), 0.0, 0.0]
    functions: dict[int, Function] = {
        0: lambda x: x,
        1: torch.relu,
        2: lambda x: functional.leaky_relu(x, a),
        3: lambda x: x.clamp(a, b),
        4: torch.sigmoid,
        5: functional.mish,
        6: hard_swish(a, b),
    }
    return functions[p(9)]


def pad_to_same(x: Tensor, kernel: tuple[int, int], stride: tuple[int, int], value: float) -> Tensor:
    rows, columns = (max(0, (-(-n // s) - 1) * s + k - n) for n, k, s in zip(x.shape[2:], kernel, stride, strict=True))
    return functional.pad(x, (columns // 2, columns - columns // 2, rows // 2, rows - rows // 2), value=value)


def convolution(p: Params, weights: Weights) -> Function:
    kernel, dilation, stride, padding, activate = p.pair(1), p.pair(2, 1), p.pair(3, 1), p.pair(4), fused_activation(p)
    weight = weights.tagged(p(0), p(6) // p(0) // math.prod(kernel), *kernel)
    bias, groups = weights.raw(p(0)) if p(5) else None, p(7, 1)

    def run(x: Tensor) -> Any:
        if x.dim() == 2:
            return activate(functional.linear(x, weight.flatten(1), bias))
        if padding[0] < 0:
            return activate(functional.conv2d(pad_to_same(x, kernel, stride, 0), weight, bias, stride, 0, 1, groups))
        return activate(functional.conv2d(x, weight, bias, stride, padding, dilation, groups))

    return run


def inner_product(p: Params, weights: Weights) -> Function:
    weight, bias = weights.tagged(p(0), p(2) // p(0)), weights.raw(p(0)) if p(1) else None
    activate = fused_activation(p)
    return lambda x: activate(functional.linear(x.flatten(1), weight, bias))


def gemm(p: Params, weights: Weights) -> Function:
    if (p(2), p(3), p(4), p(5), p(6), p(10)) != (0, 1, 0, 1, 1, 4):
        raise NotImplementedError("a Gemm that is not a linear layer")
    return partial(functional.linear, weight=weights.tagged(p(8), p(9)), bias=weights.tagged(p(8)))


def self_attention(p: Params, weights: Weights) -> Function:
    width, heads = p(0), p(1, 1)
    *projections, output = [(weights.tagged(width, width), weights.raw(width)) for _ in "qkvo"]
    weight, bias = (torch.cat(parts) for parts in zip(*projections, strict=True))

    def run(x: Tensor, *_: Tensor) -> Tensor:
        q, k, v = functional.linear(x, weight, bias).unflatten(2, (3, heads, -1)).permute(2, 0, 3, 1, 4)
        return functional.linear(functional.scaled_dot_product_attention(q, k, v).transpose(1, 2).flatten(2), *output)

    return run


def pooling(p: Params, _: Weights) -> Function:
    kernel, stride = p.pair(1), p.pair(2, 1)
    if p(4):
        return partial(torch.mean if p(0) else torch.amax, dim=(2, 3))
    pool: Function = partial(functional.avg_pool2d, count_include_pad=bool(p(6))) if p(0) else functional.max_pool2d
    if p(5) == 2:
        outside = 0 if p(0) else -math.inf
        return lambda x: pool(pad_to_same(x, kernel, stride, outside), kernel, stride)
    return partial(pool, kernel_size=kernel, stride=stride, padding=p.pair(3), ceil_mode=p(5) == 0)


def binary(p: Params, _: Weights) -> Function:
    operation: Function = {0: torch.add, 1: torch.sub, 2: torch.mul, 3: torch.div}[p(0)]
    if p(1):
        scalar = p.real(2)
        return lambda x: operation(x, scalar)

    def aligned(x: Tensor, other: Tensor) -> Tensor:
        return x.reshape(*x.shape, *[1] * (other.dim() - x.dim())) if x.dim() < other.dim() else x

    return lambda a, b: operation(aligned(a, b), aligned(b, a))


def memory_data(p: Params, weights: Weights) -> Function:
    value = weights.raw(1, *(p(key) for key in (2, 1, 0) if p(key)))
    return lambda: value


def layer_norm(p: Params, weights: Weights) -> Function:
    scale, shift = weights.raw(p(0)), weights.raw(p(0))
    return partial(functional.layer_norm, normalized_shape=(p(0),), weight=scale, bias=shift, eps=p.real(1, 0.001))


def reshape(p: Params, _: Weights) -> Function:
    shape = [p(key) for key in (2, 1, 0) if key in p.values]
    return lambda x: x.reshape(x.shape[0], *shape)


def permute(p: Params, _: Weights) -> Function:
    order = [-1 - "whc".index(name) for name in reversed(("whc", "hwc", "wch", "cwh", "hcw", "chw")[p(0)])]
    return lambda x: x.permute(0, *order[1 - x.dim() :])


def crop(p: Params, _: Weights) -> Function:
    (start,), (end,), (along,) = p.ints(9), p.ints(10), p.ints(11)
    return lambda x: x.narrow(axis(along), start, end - start)


def slices(p: Params, _: Weights) -> Function:
    wanted, along = p.ints(0), axis(p(1))

    def run(x: Tensor) -> Sequence[Tensor]:
        sizes: list[int] = []
        for size in wanted:
            sizes.append((x.shape[along] - sum(sizes)) // (len(wanted) - len(sizes)) if size == THE_REST else size)
        return x.split(sizes, along)

    return run


def shuffle_channel(p: Params, _: Weights) -> Function:
    groups = (-1, p(0)) if p(1) else (p(0), -1)
    return lambda x: x.unflatten(1, groups).transpose(1, 2).flatten(1, 2)


def concat(p: Params, _: Weights) -> Function:
    along = axis(p(0))

    def run(*pieces: Tensor) -> Tensor:
        batch = max([piece.shape[0] for piece in pieces])
        return torch.cat([piece.expand(batch, *piece.shape[1:]) for piece in pieces], along)

    return run


def interp(p: Params, _: Weights) -> Function:
    mode = {1: "nearest", 2: "bilinear"}[p(0)]
    return partial(functional.interpolate, scale_factor=(p.real(1), p.real(2)), mode=mode)


LAYERS: dict[str, Callable[[Params, Weights], Function]] = {
    "BinaryOp": binary,
    "Concat": concat,
    "Convolution": convolution,
    "ConvolutionDepthWise": convolution,
    "Crop": crop,
    "Eltwise": lambda p, _: {0: torch.mul, 1: torch.add}[p(0)],
    "GELU": lambda p, _: partial(functional.gelu, approximate="tanh" if p(0) else "none"),
    "Gemm": gemm,
    "HardSigmoid": lambda p, _: hard_sigmoid(p.real(0, 0.2), p.real(1, 0.5)),
    "HardSwish": lambda p, _: hard_swish(p.real(0, 0.2), p.real(1, 0.5)),
    "InnerProduct": inner_product,
    "Interp": interp,
    "LRN": lambda p, _: partial(functional.local_response_norm, size=p(1, 5), alpha=p.real(2, 1), beta=p.real(3, 0.75)),
    "LayerNorm": layer_norm,
    "MemoryData": memory_data,
    "MultiHeadAttention": self_attention,
    "Permute": permute,
    "PixelShuffle": lambda p, _: partial(functional.pixel_shuffle, upscale_factor=p(0)),
    "Pooling": pooling,
    "ReLU": lambda p, _: partial(functional.leaky_relu, negative_slope=p.real(0)) if p.real(0) else torch.relu,
    "Reshape": reshape,
    "ShuffleChannel": shuffle_channel,
    "Sigmoid": lambda *_: torch.sigmoid,
    "Slice": slices,
    "Softmax": lambda p, _: partial(torch.softmax, dim=axis(p(0))),
    "Swish": lambda *_: functional.silu,
    "TanH": lambda *_: torch.tanh,
}


def load(param: Path, weights: Weights, wanted: list[str]) -> Callable[[Tensor], list[Tensor]]:
    """A function from the model's one fp32 input to the wanted blobs in fp32.

    It covers the layers as common classifiers use them. The check against the CPU catches any other use.
    """
    steps = []
    for line in param.read_text().strip().splitlines()[2:]:
        kind, _, input_count, output_count, *rest = line.split()
        middle, end = int(input_count), int(input_count) + int(output_count)
        inputs, outputs = rest[:middle], rest[middle:end]
        if kind == "Input":
            fed = outputs[0]
        elif kind == "Split":
            steps += [(lambda x: x, inputs, [output]) for output in outputs]
        elif kind in LAYERS:
            steps.append((LAYERS[kind](Params(rest[end:]), weights), inputs, outputs))
        else:
            raise NotImplementedError(f"no PyTorch form of {kind}")
    dtype = weights.dtype

    def forward(image: Tensor) -> list[Tensor]:
        blobs = {fed: channels_last(image.to(dtype))}
        for function, inputs, outputs in steps:
            results = function(*[blobs[name] for name in inputs])
            for name, result in zip(outputs, results if len(outputs) > 1 else [results], strict=True):
                blobs[name] = result
        return [blobs[name].float().contiguous() for name in wanted]

    return forward
