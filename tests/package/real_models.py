"""Runs trained models through a client of the installed library, and compares them with ncnn's fp32 results.

usage: real_models.py CLIENT MODELS_FOLDER [cpu|gpu-fp32|gpu]...

It needs only the standard library, so that it can be taken to another machine along with the client.
"""

import math
import subprocess
import sys
import tempfile
from pathlib import Path

MODES = {"cpu": [], "gpu-fp32": ["gpu=0", "fp32"], "gpu": ["gpu=0"]}
SKIPPED = 77


def tolerance(model, mode):
    if mode != "gpu":
        return 1e-4
    return 5e-2 if model == "ppocrv5_mobile_det" else 1e-2


def read_dump(path):
    rows = (line.split() for line in path.read_text().splitlines())
    return {name: (shape, [float(value) for value in values]) for name, shape, *values in rows}


def relative_error(expected, actual):
    if actual[0] != expected[0] or not all(map(math.isfinite, actual[1])):
        return math.inf
    # The floor keeps an output that is all but zero from magnifying rounding.
    size = max(math.hypot(*expected[1]), 1e-3 * math.sqrt(len(expected[1])))
    return math.dist(expected[1], actual[1]) / size


def worst_error(client, folder, arguments):
    with tempfile.TemporaryDirectory() as scratch:
        dump = Path(scratch, "dump.txt")
        command = [client, folder / "model.param", folder / "model.bin", *arguments, f"dump={dump}"]
        run = subprocess.run(command, stderr=subprocess.PIPE, text=True, check=False)
        print(run.stderr, end="", file=sys.stderr)
        if run.returncode != 0 or "on the CPU" in run.stderr:
            return math.inf
        actual = read_dump(dump)
    return max(relative_error(blob, actual[name]) for name, blob in read_dump(folder / "expected.txt").items())


def main(client, models, *modes):
    cases = Path(models, "cases.txt")
    if not cases.exists():
        print(f"skipped: there is no {cases}")
        return SKIPPED
    failures = 0
    for model, *arguments in map(str.split, cases.read_text().splitlines()):
        for mode in modes or MODES:
            error = worst_error(client, Path(models, model), arguments + MODES[mode])
            passed = error < tolerance(model, mode)
            failures += not passed
            print(f"{model:24} {mode:9} {error:.1e} {'' if passed else 'FAILED'}", flush=True)
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]) if len(sys.argv) > 2 else __doc__)
