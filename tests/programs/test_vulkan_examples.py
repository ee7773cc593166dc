import numpy as np
from PIL import Image


def test_the_custom_layer_gives_the_same_on_both_devices(run):
    x = np.arange(-2, 4) / 2
    cpu, gpu = run("custom_layer").stdout.splitlines()
    assert cpu.endswith("on the CPU") and not gpu.endswith("on the CPU")
    for line in (cpu, gpu):
        np.testing.assert_allclose(np.float32(line.split()[:6]), x + np.sin(2 * x) ** 2 / 2 + 1, atol=3e-3)


def test_upscale_restores_a_photo_better_than_repeating_pixels(run, shared, tmp_path):
    photo = Image.open(shared / "photos/astronaut.png").convert("RGB").crop((180, 80, 270, 150))
    small = photo.reduce(2)
    small.save(tmp_path / "small.png")
    files = (shared / "models/real/waifu2x_upconv7_photo/model.param", tmp_path / "small.png", tmp_path / "large.png")
    assert "100%" in run("upscale", "waifu2x", *files).stderr

    def error(picture):
        return np.abs(np.float32(picture) - np.float32(photo)).mean()

    assert error(Image.open(tmp_path / "large.png")) < 0.7 * error(small.resize(photo.size, Image.NEAREST))
    assert "another kind" in run("upscale", "realcugan4x", *files, "--cpu", status=1).stderr


def test_the_vkmat_benchmark_times_both_routes(run, small):
    header, row = run("bench_vkmat", small.param).stdout.splitlines()[-2:]
    assert "vkmat" in header and float(row.split()[-1]) < 2e-3
