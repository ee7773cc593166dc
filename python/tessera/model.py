"""The short way to run a model."""

import os
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import numpy.typing as npt

from . import _native

_NO_BATCH = 233


class Error(RuntimeError):
    """A model could not be loaded or run."""


def _succeed(status: int) -> None:
    if status != 0:
        raise Error(_native.get_last_error())


class Model:
    """A model as a function, which any number of threads may call at once.

    Arrays have ncnn's axes, outermost first, so a picture is [c, h, w]. With `batched`, one more axis stands in front.
    `weights` defaults to the .bin file beside `param`, and `outputs` to the blobs that no layer reads. `gpu` is True
    for the best GPU, or the CPU if there is none; a device's number; or False for the CPU.
    """

    def __init__(
        self,
        param: str | os.PathLike[str],
        weights: str | os.PathLike[str] | None = None,
        *,
        outputs: Sequence[str] | None = None,
        gpu: bool | int = True,
        fp16: bool = True,
        batched: bool = False,
    ) -> None:
        self._net = _native.Net()
        opt = self._net.opt
        opt.use_vulkan_compute = gpu is not False
        opt.use_fp16_storage = opt.use_fp16_packed = opt.use_fp16_arithmetic = fp16
        if not isinstance(gpu, bool):
            if not 0 <= gpu < _native.get_gpu_count():
                raise Error(f"there is no GPU {gpu}")
            self._net.set_vulkan_device(gpu)
        _succeed(self._net.load_param(Path(param)))
        _succeed(self._net.load_model(Path(weights) if weights else Path(param).with_suffix(".bin")))
        self._batch_index = 0 if batched else _NO_BATCH
        blobs = self._net.blobs()
        self._index_blobs = {blobs[layer.bottoms[0]].name for layer in self._net.layers() if layer.type == "Embed"}
        self.inputs = self._net.input_names()
        self.outputs = [outputs] if isinstance(outputs, str) else list(outputs or self._net.output_names())

    def run(self, blobs: Mapping[str, npt.ArrayLike | _native.VkMat], keep: Collection[str] = ()) -> dict[str, Any]:
        """Feeds any blobs, and returns `outputs`. Values become float32, or indices for an Embed layer.

        The outputs named in `keep`, such as KV caches, are only for feeding to a later run: a GPU keeps them.
        """
        extractor = self._net.create_extractor()
        for name, value in blobs.items():
            kind = np.int32 if name in self._index_blobs else np.float32
            mat = value if isinstance(value, _native.VkMat) else _native.Mat(np.asarray(value, kind), self._batch_index)
            _succeed(extractor.input(name, mat))
        kept = {name: _native.VkMat() for name in keep if self._net.opt.use_vulkan_compute}
        results = {}
        for name in self.outputs:
            if name not in kept:
                status, result = extractor.extract(name)
                _succeed(status)
                results[name] = result.numpy(batch_index=self._batch_index)
        if kept:
            commands = _native.VkCompute(self._net.vulkan_device())
            for name, resident in kept.items():
                _succeed(extractor.extract(name, resident, commands))
            _succeed(commands.submit_and_wait())
        return results | kept

    def __call__(self, *arrays: npt.ArrayLike) -> Any:
        """Takes one array for each of `inputs`. Returns the one output, or a tuple of several."""
        if len(arrays) != len(self.inputs):
            raise TypeError(f"expected an array for each of {self.inputs}, found {len(arrays)}")
        results = tuple(self.run(dict(zip(self.inputs, arrays, strict=True))).values())
        return results[0] if len(results) == 1 else results
