import json

import ncnn as wheel
import numpy as np
import pytest
import tessera

# A depth of 72 leaves a short last block. One Gemm stores B by columns, and the InnerProduct has no block form.
PARAM = """7767517
5 5
Input              in        0 1 x
Gemm               rows      1 1 x a 3=1 5=1 6=1 8=40 9=72 10=4
MultiHeadAttention attention 1 1 a b 0=40 1=2 2=1600
Gemm               columns   1 1 b c 3=0 5=1 6=1 8=7 9=40 10=-1
InnerProduct       last      1 1 c y 0=3 1=1 2=21
"""
INPUT = np.random.default_rng(1).standard_normal((5, 72), np.float32)


@pytest.fixture
def param(tmp_path):
    random = np.random.default_rng(0)

    def raw(count):
        return random.normal(0, 0.15, count).astype(np.float32).tobytes()

    def tagged(count):
        return bytes(4) + raw(count)

    attention = [array for _ in range(4) for array in (tagged(1600), raw(40))]
    (tmp_path / "m.bin").write_bytes(b"".join([tagged(2880), tagged(40), *attention, tagged(280), tagged(21), raw(3)]))
    (tmp_path / "m.param").write_text(PARAM, newline="\r\n")
    return tmp_path / "m.param"


def error(actual, expected):
    return np.linalg.norm(actual - expected) / np.linalg.norm(expected)


@pytest.mark.parametrize(("bits", "block"), [(4, 32), (6, 64), (8, 128)])
def test_a_quantized_model_is_as_close_as_its_bits_allow(run, param, bits, block):
    out = param.with_stem("out")
    report = json.loads(run("tessera", "quantize", param, out, "--bits", bits, "--block", block, "--json").stdout)
    assert [matrix["layer"] for matrix in report["matrices"]] == ["rows", *["attention"] * 4, "columns"]
    assert all(0 < matrix["error"] < 2 * 2**-bits for matrix in report["matrices"])
    assert report["mib_after"] < report["mib_before"] * (bits + 4) / 32
    blobs = {"x": INPUT} | tessera.Model(param, outputs=list("abcy"), gpu=False).run({"x": INPUT})
    for fed, wanted, matrices in (("x", "a", 1), ("a", "b", 4), ("b", "c", 1), ("c", "y", 0)):
        result = tessera.Model(out, outputs=wanted, gpu=False).run({fed: blobs[fed]})[wanted]
        assert error(result, blobs[wanted]) <= matrices**0.5 * 2 * 2**-bits

    result, net = tessera.Model(out, gpu=False)(INPUT), wheel.Net()
    net.opt.use_fp16_storage = net.opt.use_fp16_packed = False
    assert net.load_param(str(out)) == 0 and net.load_model(str(out.with_suffix(".bin"))) == 0
    with net.create_extractor() as extractor:
        extractor.input("x", wheel.Mat(INPUT).clone())
        # With 8 bits, the wheel quantises activations too.
        assert error(np.array(extractor.extract("y")[1]), result) < (2e-2 if bits == 8 else 1e-4)


def test_quantize_overwrites_nothing_and_says_what_is_wrong(run, param, small):
    def message(source, target="out"):
        return run("tessera", "quantize", source, source.with_stem(target), status=1).stderr

    assert "exists already" in message(param, "m")
    assert "block form" in message(small.param)
    weights = param.with_suffix(".bin")
    weights.write_bytes(bytes(4) + np.float32("nan").tobytes() + weights.read_bytes()[8:])
    assert "rows" in message(param) and not param.with_stem("out").exists()
