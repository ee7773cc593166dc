import json

import numpy as np
import pytest


def reports(result):
    return [json.loads(line) for line in result.stdout.splitlines()]


@pytest.mark.parametrize("command", ["info", "plan", "profile", "check", "tune", "run", "quantize"])
def test_every_command_has_help_and_json(run, command):
    assert "--json" in run("tessera", command, "--help").stdout


def test_info_gives_each_path_a_status(run):
    device = reports(run("tessera", "info", "--json"))[0]
    assert device["name"] in run("tessera", "info").stdout.splitlines()[0]
    assert {path["status"] for path in device["paths"]} <= {"used", "unsupported", "listed as faulty", "failed"}
    assert device["paths"]


def test_plan_takes_the_size_from_the_model_or_the_command_line(run, small):
    (declared,) = reports(run("tessera", "plan", small.param, "--json"))
    (given,) = reports(run("tessera", "plan", small.param, "--json", "--shape", "60,50,3", "--batch", "2"))
    assert (declared["input"], given["input"]) == ("6,5,3", "60,50,3 x2")
    assert given["gflop"] > 100 * declared["gflop"] > 0
    assert declared["step_count"] == len(declared["steps"])


def test_profile_gives_times_floors_and_a_trace(run, small, tmp_path):
    trace = tmp_path / "trace.json"
    (report,) = reports(run("tessera", "profile", small.param, "--json", "--repeats", "2", "--trace", trace))
    assert all(step["us"] > 0 and step["floor_us"] > 0 for step in report["steps"])
    whole, *steps = json.loads(trace.read_text())["traceEvents"]
    assert [event["dur"] for event in steps] == [step["us"] for step in report["steps"]]
    assert whole["dur"] == pytest.approx(report["steps_us"])


def test_a_bad_model_in_a_folder_does_not_stop_the_others(run, small, tmp_path):
    (tmp_path / "bad.param").write_text(small.param.read_text().replace("Pooling", "Puddling"))
    (tmp_path / "inputs.txt").write_bytes("\ufeffbad 6,5,3\r\n\r\n# a remark\r\nsmall 7, 5, 3\r\n".encode())
    result = run("tessera", "plan", tmp_path, "--json", status=1)
    assert "Puddling" in result.stderr
    assert [report["input"] for report in reports(result)] == ["7,5,3"]


def test_check_agrees_on_a_sound_model(run, small):
    (report,) = reports(run("tessera", "check", small.param, "--json", "--fp32"))
    assert report["agrees"] and report["largest_error"] < 1e-5


def test_check_names_the_layer_that_goes_wrong(run, tmp_path):
    # In fp16 a thousand times the input loses its fraction, which only the sine brings to light.
    layers = ["Input in 0 1 a 0=8 1=8 2=4", "BinaryOp large 1 1 a b 0=2 1=1 2=10000.0", "Pooling pool 1 1 b c 1=2"]
    layers += ["Pooling again 1 1 c d 1=2", "UnaryOp sine 1 1 d e 0=9", "Pooling last 1 1 e f 1=2"]
    (tmp_path / "m.param").write_text("\n".join(["7767517", "6 6", *layers, ""]))
    (report,) = reports(run("tessera", "check", tmp_path / "m.param", "--json", status=1))
    assert "sine" in report["first_wrong"] and report["last_steps"]


@pytest.mark.parametrize("saved", [np.asarray, np.asfortranarray, np.float64, np.float16])
def test_run_reads_arrays_as_numpy_saves_them(run, small, tmp_path, saved):
    x = saved(small.input)
    np.save(tmp_path / "x.npy", x)
    run("tessera", "run", small.param, tmp_path / "x.npy", "--cpu", "-o", tmp_path / "results")
    np.testing.assert_allclose(np.load(tmp_path / "results/out_prob.npy"), small(x), 1e-5)


def test_run_takes_batches_and_blob_names(run, small, tmp_path):
    x = np.stack([small.input, -small.input])
    np.save(tmp_path / "x.npy", x)
    run("tessera", "run", small.param, f"data={tmp_path}/x.npy", "--batched", "--extract", "features", "-o", tmp_path)
    np.testing.assert_allclose(np.load(tmp_path / "features.npy"), small.features(x), atol=2e-2)


def test_run_names_what_is_wrong_with_its_files(run, small, tmp_path):
    def message(file):
        return run("tessera", "run", small.param, file, "--cpu", status=1).stderr

    file = tmp_path / "x.npy"
    np.save(file, small.input.astype(np.uint8))
    assert "float32" in message(file)
    np.save(file, small.input)
    file.write_bytes(file.read_bytes()[:-1])
    assert "360 bytes" in message(file)
    assert "not a .npy" in message(small.param)
    small.bin.unlink()
    assert ".bin" in message(file)
