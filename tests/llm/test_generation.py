import json
import re
import runpy
import sys

import numpy as np
import pytest
from tokenizers import Tokenizer, models, pre_tokenizers

TOKENS = np.random.default_rng(1).integers(0, 48, 530).tolist()


@pytest.fixture
def language_model(root):
    return runpy.run_path(root / "examples/language_model.py")["LanguageModel"]


def error(actual, expected):
    return np.linalg.norm(actual - expected) / np.linalg.norm(expected)


@pytest.mark.parametrize(
    ("kind", "gpu", "tolerance"),
    [(kind, False, 1e-5) for kind in ("F32", "F16", "Q8_0", "Q4_0", "Q5_1", "BF16")]
    + [(kind, True, 1e-2) for kind in ("F16", "Q4_0")],
)
def test_a_converted_model_gives_the_logits_of_the_gguf(convert, language_model, kind, gpu, tolerance):
    llama = convert(kind)
    model, expected = language_model(llama.folder, gpu=gpu), llama.logits(TOKENS[:9])
    for first, end in ((0, 5), (5, 6), (6, 9)):
        assert error(model.feed(TOKENS[first:end]), expected[end - 1]) < tolerance
    assert (kind in llama.messages) == (kind not in ("F32", "F16"))


@pytest.mark.parametrize(("kind", "code"), [("Q8_0", 800), ("Q4_0", 400)])
def test_blocks_keep_their_form_and_their_values(convert, language_model, kind, code):
    llama = convert(kind)
    assert (llama.folder / "decoder.ncnn.param").read_text().count(f"18={code}") == 14
    matrix = language_model(llama.folder, gpu=False).proj_out(np.eye(64)).T
    np.testing.assert_allclose(matrix, llama.weights["output"], 1e-6)


def test_long_prompts_go_in_by_pieces_up_to_the_context(convert, language_model):
    llama = convert()
    model = language_model(llama.folder, gpu=False)
    assert error(model.feed(TOKENS), llama.logits(TOKENS)[-1]) < 1e-5
    with pytest.raises(ValueError, match="600"):
        model.feed(TOKENS)


def test_the_example_continues_a_text(convert, run, root, tmp_path):
    llama = convert()
    tokenizer = Tokenizer(models.WordLevel({f"w{i}": i for i in range(48)}, "w0"))
    tokenizer.pre_tokenizer = pre_tokenizers.Whitespace()
    tokenizer.save(str(tmp_path / "tokenizer.json"))
    tokens = [3, 14, 15]
    for _ in range(6):
        tokens.append(llama.logits(tokens)[-1].argmax())
    command = (root / "examples/generate.py", llama.folder, tmp_path / "tokenizer.json", "w3 w14 w15")
    assert run(sys.executable, *command, "--tokens", 6, "--cpu").stdout.split() == [f"w{i}" for i in tokens[3:]]


@pytest.mark.parametrize(
    ("options", "message"), [({"architecture": "gemma"}, "gemma"), ({"extra": {"blk.0.attn_q_norm": [16]}}, "q_norm")]
)
def test_other_kinds_of_model_are_refused_and_leave_nothing(convert, options, message):
    llama = convert(status=1, **options)
    assert message in llama.messages and not any(llama.folder.iterdir())


def test_the_converter_refuses_a_cut_file_and_a_used_folder(convert, run, root, tmp_path):
    llama = convert()
    command = (sys.executable, root / "tools/convert_gguf.py", llama.path)
    assert "not empty" in run(*command, llama.folder, status=1).stderr
    llama.path.write_bytes(llama.path.read_bytes()[:-1000])
    assert "not a whole GGUF" in run(*command, tmp_path / "new", status=1).stderr


def test_benchncnn_llm_checks_each_length_against_the_cpu(convert, run, tmp_path):
    command = ("benchncnn_llm", 2, 1, 0, 0, 0, f"models={convert().folder}", "prompts=1,4-5", "past=3")
    lines = run(*command, f"json={tmp_path}/out.json").stderr
    assert re.search(r"^ +tiny_3_decode  min = +[\d.]+  max = +[\d.]+  avg = +[\d.]+  tps = +[\d.]+", lines, re.M)
    records = [json.loads(line) for line in (tmp_path / "out.json").read_text().splitlines()]
    assert [record["case"] for record in records] == ["1_prefill", "4_prefill", "5_prefill", "3_decode"]
    assert all(0 < record["error"] < 1e-2 for record in records)
    assert "differs from the CPU" in run(*command, "tolerance=1e-9", status=1).stderr


def test_benchncnn_llm_makes_up_weights_in_blocks(convert, run):
    folder = convert().folder
    command = ("benchncnn_llm", 1, 1, 0, -1, 0, f"models={folder}", "prompts=2", "past=0", "bits=4")
    assert "made-up" in run(*command, status=1).stderr
    for weights in folder.glob("*.bin"):
        weights.unlink()
    assert "tiny_2_prefill" in run(*command).stderr
