"""Runs each model under a folder in ncnn's Python package, in fp32 on the CPU, for wheel_test.cpp."""

import multiprocessing
import sys
from multiprocessing.sharedctypes import Synchronized
from pathlib import Path

import ncnn
import numpy as np


def load(path: Path) -> np.ndarray:
    data = path.read_bytes()
    rank = int(np.frombuffer(data, np.int64, 1)[0])
    shape = np.frombuffer(data, np.int64, rank, 8)
    return np.frombuffer(data, np.float32, offset=8 * (rank + 1)).reshape(shape).copy()


def save(path: Path, mat: ncnn.Mat) -> None:
    if mat.empty():
        path.write_bytes(bytes(8))
        return
    values = mat.numpy(batch_index=0).astype(np.float32)
    path.write_bytes(np.array([values.ndim, *values.shape], np.int64).tobytes() + values.tobytes())


def run(folder: Path) -> None:
    net = ncnn.Net()
    net.opt.num_threads = 1
    for option in (
        "fp16_packed",
        "fp16_storage",
        "fp16_arithmetic",
        "bf16_storage",
        "packing_layout",
        "vulkan_compute",
    ):
        setattr(net.opt, f"use_{option}", False)
    if net.load_param(str(folder / "model.param")) or net.load_model(str(folder / "model.bin")):
        return
    with net.create_extractor() as extractor:
        for path in folder.glob("*.in"):
            values = load(path)
            extractor.input(path.stem, ncnn.Mat(values, batch_index=0).clone())
        for blob in (folder / "outputs.txt").read_text().split():
            status, mat = extractor.extract(blob)
            if status == 0:
                save(folder / f"{blob}.out", mat)


def run_from(folders: list[Path], position: Synchronized) -> None:
    while position.value < len(folders):
        position.value += 1
        run(folders[position.value - 1])


def main(root: Path) -> None:
    """A crash costs only the model that caused it."""
    folders = sorted(root.iterdir())
    position = multiprocessing.Value("i", 0)
    while position.value < len(folders):
        worker = multiprocessing.Process(target=run_from, args=(folders, position))
        worker.start()
        worker.join()


if __name__ == "__main__" and sys.argv[1] != "--probe":
    main(Path(sys.argv[1]))
