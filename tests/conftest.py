"""What the Python tests share. ctest puts the programs on PATH and the package on PYTHONPATH."""

import subprocess
from pathlib import Path

import numpy as np
import pytest

SMALL_PARAM = """7767517
4 4
Input        data 0 1 data 0=6 1=5 2=3
Convolution  conv 1 1 data features 0=4 1=1 5=1 6=12 9=1
Pooling      pool 1 1 features mean 0=1 4=1
Softmax      prob 1 1 mean out/prob
"""


class SmallModel:
    """A classifier of three layers in files, and the same in NumPy."""

    def __init__(self, folder):
        random = np.random.default_rng(0)
        self.weight, self.bias = (random.standard_normal(shape, np.float32) for shape in ((4, 3), 4))
        self.input = random.standard_normal((3, 5, 6), np.float32)
        self.param, self.bin = folder / "small.param", folder / "small.bin"
        self.param.write_text(SMALL_PARAM)
        self.bin.write_bytes(bytes(4) + self.weight.tobytes() + self.bias.tobytes())

    def features(self, x):
        return np.maximum(np.einsum("oc,...chw->...ohw", self.weight, x) + self.bias[:, None, None], 0)

    def __call__(self, x):
        exponentials = np.exp(self.features(x).mean((-2, -1)))
        return exponentials / exponentials.sum(-1, keepdims=True)


@pytest.fixture
def small(tmp_path):
    return SmallModel(tmp_path)


@pytest.fixture(scope="session")
def run():
    def run_program(*command, status=0, **options):
        result = subprocess.run(list(map(str, command)), capture_output=True, **{"encoding": "utf-8", **options})
        assert result.returncode == status, result.stderr
        return result

    return run_program


@pytest.fixture(scope="session")
def root():
    return Path(__file__).resolve().parent.parent


@pytest.fixture(scope="session")
def shared(root):
    folder = root.parent / "shared"
    if not (folder / "photos").is_dir():
        pytest.skip("no sample models and pictures lie beside the checkout")
    return folder
