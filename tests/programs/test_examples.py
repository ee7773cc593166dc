import sys

import numpy as np
import pytest
from PIL import Image

CATS = range(281, 286)


@pytest.fixture
def squeezenet(shared):
    return shared / "models/real/squeezenet_v1_1/model.param"


def test_squeezenet_sees_a_cat_on_the_gpu(run, shared, squeezenet):
    result = run("squeezenet", squeezenet, shared / "photos/chelsea.png")
    assert int(result.stdout.split()[0]) in CATS and "running on" in result.stderr


def test_so_does_the_c_example(run, shared, squeezenet):
    photo = Image.open(shared / "photos/chelsea.png").convert("RGB")
    command = ("classify_c", squeezenet, squeezenet.with_suffix(".bin"), *photo.size)
    assert int(run(*command, input=photo.tobytes("raw", "BGR"), encoding=None).stdout.split()[0]) in CATS
    assert "usage" in run(*command, input="too short", status=2).stderr


def test_so_does_the_python_example(run, root, shared, squeezenet):
    result = run(sys.executable, root / "examples/classify.py", squeezenet, shared / "photos/chelsea.png")
    assert int(result.stdout.split()[0]) in CATS


def test_yolo_merges_boxes_and_maps_them_onto_the_photo(run, tmp_path):
    # A stand-in that predicts, whatever it sees: a box, its near twin, the same box of another class, and weak ones.
    predictions = np.zeros((6, 8), np.float32)
    predictions[:, :4] = np.transpose(
        [[320, 320, 200, 100, 0.9, 0], [324, 320, 200, 100, 0.8, 0], [320, 320, 200, 100, 0, 0.5], [9, 9, 5, 5, 0.1, 0]]
    )
    layers = ["Input in 0 1 in0", "Reduction mean 1 1 in0 mean 0=3 2=0.0", "MemoryData boxes 0 1 boxes 0=8 1=6"]
    (tmp_path / "m.param").write_text("\n".join(["7767517", "4 4", *layers, "BinaryOp add 2 1 boxes mean out0", ""]))
    (tmp_path / "m.bin").write_bytes(predictions.tobytes())
    (tmp_path / "names.txt").write_bytes("\ufeffcat\r\ndog\r\n".encode())
    Image.new("RGB", (320, 160)).save(tmp_path / "photo.png")

    result = run("yolo", *(tmp_path / name for name in ("m.param", "photo.png", "out.png", "names.txt")))
    assert result.stdout.splitlines() == ["0.90 at 110 55 100 x 50  cat", "0.50 at 110 55 100 x 50  dog"]
    assert Image.open(tmp_path / "out.png").getpixel((110, 80)) != (0, 0, 0)
