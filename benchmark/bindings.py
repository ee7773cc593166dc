#!/usr/bin/env python3
"""Times what the C API and the Python package add to an inference.

The model takes a 224 x 224 picture and does next to nothing with it, on the CPU, so that microseconds show.
"""

import statistics
import subprocess
import tempfile
from pathlib import Path

import numpy as np
from peers.worker import milliseconds
from tessera import Model
from tessera._native import Mat, Net

PARAM = "7767517\n3 3\nInput in 0 1 x\nCrop corner 1 1 x c 3=10 4=10 5=3\nReLU relu 1 1 c y\n"


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        param, weights = Path(folder, "model.param"), Path(folder, "model.bin")
        param.write_text(PARAM)
        weights.touch()
        cpp, c = map(float, subprocess.check_output(["bench_bindings", param, weights]).split())
        model, net = Model(param, gpu=False), Net()
        net.load_param(param)
        net.load_model(weights)
    x = np.ones((3, 224, 224), np.float32)

    def through_an_extractor() -> None:
        with net.create_extractor() as extractor:
            extractor.input("x", Mat(x))
            np.array(extractor.extract("y")[1])

    times = {"C++": cpp, "C": c}
    for name, call in (("Python, Extractor", through_an_extractor), ("Python, Model", lambda: model(x))):
        times[name] = statistics.median(milliseconds(call) for _ in range(5000))
    for name, ms in times.items():
        print(f"{name:>20}  median = {ms * 1e3:6.2f} us  added = {(ms - cpp) * 1e3:6.2f} us")


if __name__ == "__main__":
    main()
