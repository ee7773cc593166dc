import gc
import sys
import threading
import weakref
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import ncnn as wheel
import numpy as np
import pytest
import tessera
from numpy.testing import assert_allclose, assert_array_equal

PICTURE = np.random.default_rng(0).integers(0, 256, (37, 53, 3), np.uint8)


@pytest.mark.parametrize("ncnn", [tessera, wheel])
def test_code_in_the_style_of_ultralytics(ncnn, small):
    net = ncnn.Net()
    net.opt.use_vulkan_compute = ncnn is tessera
    net.load_param(str(small.param))
    net.load_model(str(small.bin))
    with net.create_extractor() as ex:
        ex.input(net.input_names()[0], ncnn.Mat(small.input).clone())
        (y,) = [np.array(ex.extract(name)[1])[None] for name in sorted(net.output_names())]
    assert_allclose(y[0], small(small.input), 1e-2)


def test_code_in_the_style_of_chainner(small):
    net = tessera.Net()
    net.opt.use_vulkan_compute = True
    net.opt.use_winograd_convolution = net.opt.use_sgemm_convolution = net.opt.use_fp16_arithmetic = False
    net.opt.num_threads, net.opt.openmp_blocktime = 1, 0
    net.set_vulkan_device(0)
    assert net.load_param_mem(small.param.read_text()) == 0 and net.load_model_mem(small.bin.read_bytes()) == 0
    device = tessera.get_gpu_device(0)
    assert tessera.get_gpu_count() > 0
    assert device.get_heap_budget() > 0 and tessera.get_gpu_info(0).device_name()

    ex = net.create_extractor()
    ex.set_blob_vkallocator(blobs := tessera.VkBlobAllocator(device))
    ex.set_workspace_vkallocator(device.acquire_blob_allocator())
    for staging in (tessera.VkStagingAllocator(device), device.acquire_staging_allocator()):
        ex.set_staging_vkallocator(staging)
    mat = tessera.Mat.from_pixels(PICTURE, tessera.Mat.PixelType.PIXEL_RGB, 53, 37)
    mat.substract_mean_normalize([], [1 / 255] * 3)
    ex.input("data", mat)
    status, features = ex.extract("features")
    blobs.clear()
    assert status == 0
    assert_allclose(np.array(features), small.features(PICTURE.transpose(2, 0, 1) / 255), atol=1e-2)


@pytest.mark.parametrize("kind", ["PIXEL_RGB", "PIXEL_BGR2RGB", "PIXEL_RGB2GRAY", "PIXEL_BGR2RGBA"])
@pytest.mark.parametrize("size", [(53, 37), (20, 11), (120, 91)])
def test_pixels_are_the_wheels_to_the_last_bit(kind, size):
    ours, theirs = (
        np.array(ncnn.Mat.from_pixels_resize(PICTURE, getattr(ncnn.Mat.PixelType, kind), 53, 37, *size))
        for ncnn in (tessera, wheel)
    )
    assert_array_equal(ours, theirs)


def test_extents_go_by_position_or_by_name_as_in_the_wheel():
    def results(ncnn):
        rgb = ncnn.Mat.PixelType.PIXEL_RGB
        yield ncnn.Mat(w=4, h=3, c=2)
        yield ncnn.Mat(4, 3, c=2, d=5, allocator=None)
        yield ncnn.Mat((4, 3), allocator=None).reshape(w=2, h=6)
        yield ncnn.Mat.from_pixels(PICTURE, rgb, 50, 37, 53 * 3, None)
        yield ncnn.Mat.from_pixels_resize(PICTURE, rgb, 50, 37, target_height=5, target_width=7, stride=53 * 3)
        yield ncnn.Mat.from_pixels_roi(PICTURE, rgb, 53, 37, 1, 2, roiw=8, roih=9)

    for ours, theirs in zip(results(tessera), results(wheel), strict=True):
        assert np.array(ours).shape == np.array(theirs).shape


def test_mat_operations_match_the_wheel(small):
    def results(ncnn):
        mat = ncnn.Mat(small.input).clone()
        yield np.array(ncnn.copy_make_border(mat, 1, 2, 3, 0, ncnn.BorderType.BORDER_REPLICATE, 0.0))
        yield np.array(ncnn.copy_cut_border(mat, 1, 2, 3, 0))
        for resize in (ncnn.resize_nearest, ncnn.resize_bilinear, ncnn.resize_bicubic):
            yield np.array(resize(mat, 13, 9))

    for ours, theirs in zip(results(tessera), results(wheel), strict=True):
        assert_allclose(ours, theirs, atol=1e-5)


@pytest.mark.parametrize(
    "view",
    [
        lambda x: x,
        lambda x: x[:, ::-1, ::2],
        lambda x: x.T,
        lambda x: np.broadcast_to(x[0], (2, 2, 4, 5)),
        lambda x: x.astype(np.float64),
        lambda x: x.astype(">f4"),
        lambda x: x.astype(np.float16),
        lambda x: np.frombuffer(x.tobytes(), np.float32),
    ],
)
def test_arrays_of_any_stride_and_float_type_go_in_and_out(view):
    array = view(np.arange(60, dtype=np.float32).reshape(3, 4, 5))
    assert_array_equal(np.array(tessera.Mat(array)), array)
    assert_array_equal(tessera.Mat(array).clone().numpy(), array)


def test_views_keep_memory_alive_for_just_as_long_as_they_need_it():
    array = np.arange(24, dtype=np.float32).reshape(2, 3, 4).copy()
    alive = weakref.ref(array)
    mat = tessera.Mat(array)
    row = mat.channel(1).row(2)
    mat.release()
    del array, mat
    gc.collect()
    assert alive() is not None and list(row) == [20, 21, 22, 23]
    del row
    assert alive() is None


def test_mistakes_raise_exceptions():
    mat = tessera.Mat(4, 3, 2)
    for mistake, exception in [
        (lambda: mat.channel(2), IndexError),
        (lambda: mat[24], IndexError),
        (lambda: mat.numpy("d"), ValueError),
        (lambda: mat.substract_mean_normalize([1], []), ValueError),
        (lambda: tessera.Mat(np.zeros((1,) * 5)), ValueError),
        (lambda: tessera.Mat(np.zeros(2, complex)), TypeError),
        (lambda: tessera.Mat(w=4, c=2), TypeError),
        (lambda: tessera.Mat(-4), ValueError),
        (lambda: tessera.Mat(4, elemsize=2).fill(1), ValueError),
        (lambda: tessera.Mat.from_pixels(PICTURE / 255, tessera.Mat.PixelType.PIXEL_RGB, 53, 37), TypeError),
        (lambda: tessera.Mat.from_pixels(PICTURE, tessera.Mat.PixelType.PIXEL_RGBA, 53, 37), ValueError),
    ]:
        with pytest.raises(exception):
            mistake()


def test_a_model_is_a_function_for_many_threads(small):
    model = tessera.Model(small.param)
    inputs = [small.input[:, :, :width] for width in range(1, 7)] * 4
    with ThreadPoolExecutor(4) as pool:
        for x, y in zip(inputs, pool.map(model, inputs), strict=True):
            assert_allclose(y, small(x), 2e-2)


def test_a_model_takes_batches_and_gives_inner_blobs(small):
    x = np.stack([small.input, 2 * small.input])
    features, scores = tessera.Model(small.param, outputs=["features", "out/prob"], gpu=False, batched=True)(x.tolist())
    assert_allclose(features, small.features(x), atol=1e-5)
    assert_allclose(scores, small(x), 1e-5)


def test_a_kept_blob_stays_on_the_gpu_and_can_be_fed(small):
    model = tessera.Model(small.param, outputs="features")
    kept = model.run({"data": small.input}, keep=["features"])
    assert isinstance(kept["features"], tessera.VkMat) and kept["features"].shape().c == 4
    assert_allclose(tessera.Model(small.param).run(kept)["out/prob"], small(small.input), 2e-2)


def test_a_model_says_what_went_wrong(small):
    with pytest.raises(tessera.Error, match="absent.param"):
        tessera.Model("absent.param")
    with pytest.raises(tessera.Error, match="conv"):
        tessera.Model(small.param, gpu=False)(np.zeros((5, 6, 7)))
    with pytest.raises(tessera.Error, match="no GPU 99"):
        tessera.Model(small.param, gpu=99)


class Power(tessera.Layer):
    def __init__(self):
        super().__init__()
        self.one_blob_only = True

    def load_param(self, params):
        self.exponent = params.get(0, 1)
        return 0

    def forward(self, bottom, top, opt):
        if self.exponent < 0:
            raise ArithmeticError("a negative exponent")
        top.clone_from(tessera.Mat(np.array(bottom) ** self.exponent))
        return 0


@pytest.mark.parametrize("exponent", [3, -1])
def test_layers_can_be_written_in_python(exponent):
    destroyed = []
    with tessera.Net() as net:
        net.register_custom_layer("Mine", Power, destroyed.append)
        net.load_param_mem(f"7767517\n2 2\nInput in 0 1 x\nMine mine 1 1 x y 0={exponent}\n")
        net.load_model(tessera.DataReaderFromEmpty())
        with net.create_extractor() as ex:
            ex.input("x", tessera.Mat(np.array([2.0, 3.0])))
            status, y = ex.extract("y")
    del ex
    assert (status == 0 and list(np.array(y)) == [8, 27]) if exponent > 0 else "negative" in tessera.get_last_error()
    assert len(destroyed) == 1


def test_the_gil_is_released_while_a_model_runs():
    net = tessera.Net()
    net.load_param_mem("7767517\n2 2\nInput in 0 1 x\nConvolution conv 1 1 x y 0=64 1=3 6=36864\n")
    net.load_model(tessera.DataReaderFromEmpty())
    ex = net.create_extractor()
    ex.input("x", tessera.Mat(np.zeros((64, 128, 128), np.float32)))

    # With so long a switch interval, the other thread gets a turn only if this one gives up the lock.
    go, turns = threading.Event(), []
    thread = threading.Thread(target=lambda: turns.append(go.wait()))
    thread.start()
    interval = sys.getswitchinterval()
    sys.setswitchinterval(100)
    try:
        go.set()
        assert any(ex.extract("y")[0] == 0 and turns for _ in range(200))
    finally:
        sys.setswitchinterval(interval)
        thread.join()


def test_type_stubs_ship():
    assert "class Extractor" in (Path(tessera.__file__).parent / "_native.pyi").read_text()
