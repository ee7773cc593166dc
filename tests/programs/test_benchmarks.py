import json
import re
import sys

import pytest

ON_GPU = ("benchncnn", 2, 1, 0, 0, 0)


def test_benchncnn_prints_ncnns_lines_and_json(run, small, tmp_path):
    result = run(*ON_GPU, f"param={small.param}", "shape=[9,7,3]", f"json={tmp_path}/out.json")
    assert result.stderr.startswith(
        "loop_count = 2\nnum_threads = 1\npowersave = 0\ngpu_device = 0\ncooling_down = 0\n"
    )
    assert re.search(r"^ +small  min = +\d+\.\d{3}  max = +\d+\.\d{3}  avg = +\d+\.\d{3}", result.stderr, re.M)
    record = json.loads((tmp_path / "out.json").read_text())
    assert record["input"] == "9,7,3"
    assert 0 < record["min_ms"] <= record["median_ms"] <= record["max_ms"]
    assert 0 < record["error"] < 1e-2 and record["device_mib"] > 0


def test_benchncnn_fails_a_model_whose_results_differ(run, small):
    assert "differs from the CPU" in run(*ON_GPU, f"param={small.param}", "tolerance=1e-9", status=1).stderr


@pytest.mark.parametrize(
    ("argument", "message"),
    [("0", "loop count"), ("speed=1", "no key"), ("only=nothing", "resnet50"), ("shape=3,x", "positive extents")],
)
def test_benchncnn_refuses_bad_arguments(run, argument, message):
    assert message in run("benchncnn", argument, status=1).stderr


def test_built_in_networks_cost_what_their_papers_say(run):
    # Billions of multiply-adds.
    papers = {"mobilenet": 0.569, "mobilenet_v2": 0.300, "mobilenet_v3": 0.219, "shufflenet_v2": 0.146}
    papers |= {"efficientnet_b0": 0.39, "resnet18": 1.8, "resnet50": 4.1}
    lines = run("tessera", "plan", "--no-winograd", "--json", *papers).stdout.splitlines()
    assert {report["model"]: report["gflop"] / 2 for report in map(json.loads, lines)} == pytest.approx(
        papers, rel=0.06
    )


def test_compare_checks_and_times_both_libraries(run, root, small, tmp_path):
    options = ["--peers", "tessera", "ncnn", "--loops", 3, "--out", tmp_path / "table"]
    table = run(sys.executable, root / "benchmark/compare.py", f"param={small.param}", *options).stdout
    records = [json.loads(line) for line in (tmp_path / "table.jsonl").read_text().splitlines()]
    assert [(r["peer"], r["timings"], 0 < r["error"] < 1e-2) for r in records] == [
        ("tessera", 3, True),
        ("ncnn", 3, True),
    ]
    assert re.search(r"^\| small \(6,5,3\) \| [\d.]+ \([\d.]+\) \| [\d.]+ ", table, re.M)


def test_compare_keeps_to_its_budget(run, root, small):
    result = run(sys.executable, root / "benchmark/compare.py", f"param={small.param}", "--budget", 0, status=1)
    assert "tessera: out of time" in result.stdout


def test_the_ocr_benchmark_times_new_widths_and_pages(run, root, small):
    models = (small.param, small.param)
    table = run(sys.executable, root / "benchmark/ocr.py", *models, "--peers", "tessera", "--loops", 1).stdout
    assert len(re.findall(r"^\| (detection|line|page).* \| [\d.]+ \([\d.]+\) \|", table, re.M)) == 4


def test_the_bindings_benchmark_times_each_language(run, root):
    assert run(sys.executable, root / "benchmark/bindings.py").stdout.count("added =") == 4
