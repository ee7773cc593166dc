"""Times the `tessera` package or the `ncnn` wheel. They have one interface, so both run the very same code."""

import ctypes
import importlib
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from .device_memory import DeviceMemory
from .worker import Array, Case, Channel, milliseconds, warm_up

Feeds = dict[str, Any]


def turn_matrices_off(option: Any) -> None:
    if hasattr(option, "use_cooperative_matrix"):
        option.use_cooperative_matrix = False
        return
    # The wheel does not bind that flag. It is the byte before one that is bound, in the struct that pybind11 points to.
    struct = (ctypes.c_uint8 * 128).from_address(ctypes.c_size_t.from_address(id(option) + object.__basicsize__).value)
    before = bytes(struct)
    option.use_winograd23_convolution = False
    (bound,) = (i for i, byte in enumerate(before) if byte != struct[i])
    option.use_winograd23_convolution = True
    struct[bound - 1] = 0


class Runner:
    def __init__(self, library: Any, case: Case, gpu: int, matrices: bool) -> None:
        self.library, self.case = library, case
        self.net = library.Net()
        self.net.opt.use_vulkan_compute = True
        if not matrices:
            turn_matrices_off(self.net.opt)
        self.net.set_vulkan_device(gpu)
        if self.net.load_param(str(case.folder / "model.param")) or self.net.load_model(str(case.folder / "model.bin")):
            raise RuntimeError("cannot load the model")

    def feeds(self, width: int | None = None) -> Feeds:
        """The case's inputs, repeated or cut to `width` if that is given."""

        def mat(x: Array) -> Any:
            resized = np.ascontiguousarray(x if width is None else x[..., np.arange(width) % x.shape[-1]])
            return self.library.Mat(resized, batch_index=0).clone()

        return {name: mat(x) for name, x in self.case.inputs.items()}

    def run(self, feeds: Feeds, wanted: list[str] | None = None) -> dict[str, Any]:
        results = {name: self.library.Mat() for name in wanted or self.case.outputs}
        extractor = self.net.create_extractor()
        for name, mat in feeds.items():
            extractor.input(name, mat)
        for name, mat in results.items():
            # The wheel's other form of `extract` makes a copy.
            if extractor.extract(name, mat):
                raise RuntimeError(f"cannot compute {name}")
        return results

    def error_of(self, wanted: list[str]) -> float:
        results = self.run(self.feeds(), wanted)
        return self.case.error({name: results[name].numpy(batch_index=0) for name in wanted if name in self.case.gains})


def run_all(calls: Sequence[Callable[[], object]], pool: ThreadPoolExecutor | None) -> None:
    if pool:
        list(pool.map(lambda call: call(), calls))
    else:
        for call in calls:
            call()


def main() -> None:
    channel = Channel()
    job = channel.receive()
    cases = [Case.load(Path(folder)) for folder in job["cases"]]

    start = time.perf_counter()
    library = importlib.import_module(job["peer"])
    if not 0 <= job["gpu"] < library.get_gpu_count():
        raise RuntimeError(f"there is no GPU {job['gpu']}")
    # Both libraries keep what a run allocates, so the peak is what they hold after it, less the opened device.
    library.get_gpu_device(job["gpu"])
    memory = None if job["times_start"] else DeviceMemory()
    opened_mib = memory.mebibytes() if memory else 0
    runners = [Runner(library, case, job["gpu"], job["matrices"]) for case in cases]
    own_feeds = [runner.feeds() for runner in runners]
    pool = ThreadPoolExecutor(job["threads"]) if job["threads"] > 1 else None

    def time_round(stages: list[list[tuple[int, int | None]]]) -> float:
        total = 0.0
        for stage in stages:
            calls = [partial(runners[i].run, runners[i].feeds(width) if width else own_feeds[i]) for i, width in stage]
            total += milliseconds(partial(run_all, calls, pool if len(calls) > 1 else None))
        return total

    for stages in job["preparation"]:
        time_round(stages)
    start_ms = (time.perf_counter() - start) * 1e3
    device_mib = memory.mebibytes() - opened_mib if memory else 0
    error = max(runner.error_of(list(runner.case.gains)) for runner in runners)
    channel.send(device=library.get_gpu_info(job["gpu"]).device_name(), start_ms=start_ms, device_mib=device_mib)

    channel.receive()
    warm_up(partial(time_round, job["preparation"][-1]))
    times = [time_round(stages) for stages in job["rounds"]]
    channel.send(ms=times, error=max(error, *(runner.error_of(runner.case.outputs) for runner in runners)))
    channel.wait_for_the_end()


if __name__ == "__main__":
    main()
