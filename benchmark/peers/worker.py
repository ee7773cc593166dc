"""The worker's side of the conversation that driver.py describes. case_files.h describes a case."""

import json
import os
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import numpy.typing as npt

Array = npt.NDArray[np.float32]
WARM_UP_SECONDS = 0.25


@dataclass
class Case:
    folder: Path
    inputs: dict[str, Array]
    outputs: list[str]
    gains: dict[str, float]  # of the blobs that have a reference

    @staticmethod
    def load(folder: Path) -> "Case":
        index = json.loads((folder / "case.json").read_text(encoding="utf-8"))
        inputs = {entry["blob"]: np.load(folder / f"input{i}.npy") for i, entry in enumerate(index["inputs"])}
        outputs = [entry["blob"] for entry in index["outputs"]]
        return Case(folder, inputs, outputs, {entry["blob"]: entry["gain"] for entry in index["references"]})

    def error(self, blobs: dict[str, Array]) -> float:
        """The largest relative L2 error among those of the blobs that have a reference."""
        errors = [0.0]
        for i, (name, gain) in enumerate(self.gains.items()):
            if name in blobs:
                expected = np.load(self.folder / f"reference{i}.npy").astype(np.float64)
                distance = np.linalg.norm(blobs[name].reshape(expected.shape) - expected)
                errors.append(float(distance) / max(float(np.linalg.norm(expected)), 1e-30) / gain)
        return float(np.nan_to_num(np.max(errors), nan=1e30, posinf=1e30))


class Channel:
    def __init__(self) -> None:
        # What libraries print must not get into the conversation.
        self._out = os.fdopen(os.dup(1), "w")
        os.dup2(2, 1)

    def receive(self) -> Any:
        return json.loads(sys.stdin.readline())

    def wait_for_the_end(self) -> None:
        """Freeing the GPU now would disturb the worker that is timed next."""
        sys.stdin.read()

    def send(self, **message: object) -> None:
        print(json.dumps(message), file=self._out, flush=True)


def milliseconds(call: Callable[[], object]) -> float:
    start = time.perf_counter()
    call()
    return (time.perf_counter() - start) * 1e3


def warm_up(call: Callable[[], object]) -> None:
    """Lets the GPU's clocks rise again after the wait for other workers."""
    end = time.perf_counter() + WARM_UP_SECONDS
    while time.perf_counter() < end:
        call()
