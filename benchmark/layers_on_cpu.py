#!/usr/bin/env python3
"""Times Tessera's CPU path and the ncnn wheel on one thread, in turns, and prints a Markdown table.

It counts CPU time, so other work on the machine matters little. Both get the same weights and input, and the table
has the largest difference between their results. For example:

    ./dev exec benchmark/layers_on_cpu.py models=zoo only=resnet18,squeezenet
"""

import argparse
import importlib
import json
import statistics
import subprocess
import tempfile
import time
from pathlib import Path
from typing import Any

from peers.worker import Case


class CpuNet:
    def __init__(self, package: str, case: Case) -> None:
        library = importlib.import_module(package)
        self.case = case
        self.net = library.Net()
        self.net.opt.num_threads = 1
        if self.net.load_param(str(case.folder / "model.param")) or self.net.load_model(str(case.folder / "model.bin")):
            raise RuntimeError(f"{package} cannot load the model")
        self.feeds = {name: library.Mat(x, batch_index=0).clone() for name, x in case.inputs.items()}

    def run(self, wanted: list[str]) -> dict[str, Any]:
        extractor = self.net.create_extractor()
        for name, mat in self.feeds.items():
            extractor.input(name, mat)
        return {name: extractor.extract(name)[1] for name in wanted}

    def milliseconds(self) -> float:
        start = time.process_time()
        self.run(self.case.outputs)
        return (time.process_time() - start) * 1e3

    def difference(self) -> float:
        """From the results of Tessera's CPU path that came with the case."""
        return self.case.error({name: mat.numpy(batch_index=0) for name, mat in self.run([*self.case.gains]).items()})


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("models", nargs="*", help="benchncnn's arguments [its built-in networks]")
    parser.add_argument("--loops", type=int, default=7, help="the fastest of this many runs counts [7]")
    arguments = parser.parse_args()

    with tempfile.TemporaryDirectory() as scratch:
        subprocess.run(["benchncnn", *arguments.models, f"export={scratch}"], check=True)
        print("| Model | Tessera, ms | ncnn, ms | Ratio | Difference |\n|---|--:|--:|--:|--:|")
        ratios = []
        for folder in sorted(Path(scratch).iterdir(), key=lambda path: int(path.name)):
            case = Case.load(folder)
            nets = CpuNet("tessera", case), CpuNet("ncnn", case)
            rounds = [[net.milliseconds() for net in nets] for _ in range(arguments.loops)]
            ours, theirs = map(min, zip(*rounds, strict=True))
            ratios.append(ours / theirs)
            name = json.loads((folder / "case.json").read_text(encoding="utf-8"))["model"]
            print(f"| {name} | {ours:.1f} | {theirs:.1f} | {ratios[-1]:.2f} | {nets[1].difference():.0e} |", flush=True)
    print(f"| Geometric mean | | | {statistics.geometric_mean(ratios):.2f} | |")


if __name__ == "__main__":
    main()
