#include <nanobind/ndarray.h>

#include <span>

#include "bindings.h"

namespace tessera::python {
namespace {

using ncnn::Mat;
using Pixels = nb::ndarray<nb::ro, nb::c_contig, nb::device::cpu>;

using Signature = std::vector<const char*>;

/// The integer arguments of an overloaded function, by position or by name. Their count tells which of the `signatures`
/// is meant. An allocator may follow them.
std::vector<int> integers(nb::handle positional, const nb::kwargs& named, const std::vector<Signature>& signatures) {
    nb::list given(positional);
    if (!given.empty() && (given[given.size() - 1].is_none() || nb::isinstance<Allocator>(given[given.size() - 1])))
        given.attr("pop")();
    const auto signature =
        std::ranges::find(signatures, given.size() + named.size() - named.contains("allocator"), &Signature::size);
    if (signature == signatures.end()) throw nb::type_error("wrong number of arguments");
    for (const char* name : std::span(*signature).subspan(given.size())) {
        if (!named.contains(name)) throw nb::type_error((std::string("expected the argument ") + name).c_str());
        given.append(named[name]);
    }
    std::vector<int> values;
    if (!nb::try_cast(given, values)) throw nb::type_error("expected integers");
    return values;
}

/// An object with the buffer protocol. NumPy's scalars have that too, but they stand for extents.
class Buffer : public nb::object {
    static bool matches(nb::handle object) {
        return PyObject_CheckBuffer(object.ptr()) && PySequence_Check(object.ptr());
    }
    NB_OBJECT_DEFAULT(Buffer, object, "numpy.typing.ArrayLike", matches)
};

/// The extents may also come as one tuple.
std::vector<int> sizes_of(const nb::args& extents, const nb::kwargs& named) {
    const bool is_nested = extents.size() == 1 && nb::isinstance<nb::tuple>(extents[0]);
    return integers(is_nested ? nb::handle(extents[0]) : nb::handle(extents), named,
                    {{"w"}, {"w", "h"}, {"w", "h", "c"}, {"w", "h", "d", "c"}});
}

void create(Mat& mat, const nb::args& extents, size_t elemsize, int elempack, const nb::kwargs& named) {
    const std::vector<int> sizes = sizes_of(extents, named);
    const int dims = static_cast<int>(sizes.size());
    if (elempack < 1 || std::ranges::min(sizes) < 0) throw nb::value_error("a Mat's extents and elempack are positive");
    mat.create(ncnn::MatLayout::aligned(dims, sizes[0], dims > 1 ? sizes[1] : 1, dims > 3 ? sizes[2] : 1,
                                        dims > 2 ? sizes.back() : 1, elemsize, elempack),
               nullptr);
}

Mat reshape(const Mat& mat, const nb::args& extents, const nb::kwargs& named) {
    const std::vector<int> sizes = sizes_of(extents, named);
    switch (sizes.size()) {
        case 1: return mat.reshape(sizes[0]);
        case 2: return mat.reshape(sizes[0], sizes[1]);
        case 3: return mat.reshape(sizes[0], sizes[1], sizes[2]);
        default: return mat.reshape(sizes[0], sizes[1], sizes[2], sizes[3]);
    }
}

void check_range(const Mat& mat, int64_t first, int64_t count, int64_t extent) {
    if (mat.empty() || first < 0 || count < 1 || first + count > extent) throw nb::index_error("outside the Mat");
}

float& element(Mat& mat, int64_t index) {
    check_range(mat, index, 1,
                static_cast<int64_t>(((mat.c - 1) * mat.cstep + mat.plane_size()) * mat.elemsize / sizeof(float)));
    return mat[index];
}

/// After the picture's size come an optional stride, the region if `has_region`, and the new size if `has_size`.
std::vector<int> pixel_arguments(const nb::args& rest, const nb::kwargs& named, bool has_region, bool has_size) {
    Signature strided = {"stride"};
    if (has_region) strided.insert(strided.end(), {"roix", "roiy", "roiw", "roih"});
    if (has_size) strided.insert(strided.end(), {"target_width", "target_height"});
    std::vector<int> numbers = integers(rest, named, {strided, Signature(strided.begin() + 1, strided.end())});
    if (numbers.size() < strided.size()) numbers.insert(numbers.begin(), 0);
    return numbers;
}

Mat from_pixels(const Pixels& pixels, int type, int w, int h, std::vector<int> numbers, bool has_region,
                bool has_size) {
    if (pixels.itemsize() != 1) throw nb::type_error("pixels are bytes; Mat(array) takes other numbers");
    const int format = type & Mat::PIXEL_FORMAT_MASK;
    const int64_t row = int64_t{w} * (format == Mat::PIXEL_GRAY ? 1 : format >= int{Mat::PIXEL_RGBA} ? 4 : 3);
    if (numbers[0] < 0 ||
        (h - int64_t{1}) * (numbers[0] ? numbers[0] : row) + row > static_cast<int64_t>(pixels.size()))
        throw nb::value_error("the array is smaller than that picture");
    if (!has_region) numbers.insert(numbers.begin() + 1, {0, 0, w, h});
    if (!has_size) numbers.insert(numbers.end(), {numbers[3], numbers[4]});
    return Mat::from_pixels_roi_resize(static_cast<const unsigned char*>(pixels.data()), type, w, h, numbers[0],
                                       numbers[1], numbers[2], numbers[3], numbers[4], numbers[5], numbers[6]);
}

void normalize(Mat& mat, const std::vector<float>& means, const std::vector<float>& scales) {
    const size_t channels = mat.dims >= 3 ? static_cast<size_t>(mat.c) * mat.elempack : 1;
    const auto checked = [&](const std::vector<float>& values) {
        if (!values.empty() && values.size() < channels) throw nb::value_error("expected a value for each channel");
        return values.empty() ? nullptr : values.data();
    };
    mat.substract_mean_normalize(checked(means), checked(scales));
}

void bind_pixels(nb::class_<Mat>& mat) {
    nb::enum_<Mat::PixelType> types(mat, "PixelType", nb::is_arithmetic());
    const std::vector<std::string> formats = {"RGB", "BGR", "GRAY", "RGBA", "BGRA"};
    for (int from = 0; from < std::ssize(formats); from++)
        for (int to = 0; to < std::ssize(formats); to++)
            types.value(
                ("PIXEL_" + formats[from] + (from == to ? "" : "2" + formats[to])).c_str(),
                static_cast<Mat::PixelType>(from + 1 + (from == to ? 0 : (to + 1) << Mat::PIXEL_CONVERT_SHIFT)));

    for (const bool has_region : {false, true})
        for (const bool has_size : {false, true})
            mat.def_static(
                (std::string("from_pixels") + (has_region ? "_roi" : "") + (has_size ? "_resize" : "")).c_str(),
                [=](const Pixels& pixels, int type, int w, int h, const nb::args& rest, const nb::kwargs& named) {
                    return from_pixels(pixels, type, w, h, pixel_arguments(rest, named, has_region, has_size),
                                       has_region, has_size);
                },
                "array"_a, "type"_a, "w"_a, "h"_a, "args"_a, "kwargs"_a);
    mat.def("substract_mean_normalize", normalize, "mean"_a, "norm"_a);
}

/// Unlike their C++ forms, these keep the memory alive.
void bind_views(nb::class_<Mat>& mat) {
    const auto one = [&](const char* name, const Mat (Mat::*view)(int) const, int Mat::* extent) {
        mat.def(name, [=](const Mat& whole, int index) {
            check_range(whole, index, 1, whole.*extent);
            return shared_view((whole.*view)(index), whole);
        });
    };
    const auto several = [&](const char* name, const Mat (Mat::*view)(int, int) const, int Mat::* extent) {
        mat.def(name, [=](const Mat& whole, int first, int count) {
            check_range(whole, first, count, whole.*extent);
            return shared_view((whole.*view)(first, count), whole);
        });
    };
    one("batch", &Mat::batch, &Mat::n);
    one("channel", &Mat::channel, &Mat::c);
    one("depth", &Mat::depth, &Mat::d);
    several("channel_range", &Mat::channel_range, &Mat::c);
    several("depth_range", &Mat::depth_range, &Mat::d);
    several("row_range", &Mat::row_range, &Mat::h);
    several("range", &Mat::range, &Mat::w);
    mat.def("row", [](const Mat& whole, int y) {
        check_range(whole, y, 1, whole.h);
        return array_from_mat(shared_view(whole.row_range(y, 1).reshape(whole.w), whole), "", kNoBatch);
    });
}

/// Each returns its result, or stores it in a Mat that is given after the source.
template <class... Arguments>
struct Operations {
    nb::module_& module;

    Operations& add(const char* name, void (*operation)(const Mat&, Mat&, Arguments..., const ncnn::Option&)) {
        module.def(name, [=](const Mat& in, Mat& out, Arguments... arguments, const nb::args& /*opt*/) {
            operation(in, out, arguments..., {});
        });
        module.def(name, [=](const Mat& in, Arguments... arguments, const nb::args& /*opt*/) {
            Mat out;
            operation(in, out, arguments..., {});
            return out;
        });
        return *this;
    }
};

void bind_operations(nb::module_& module) {
    nb::enum_<ncnn::BorderType>(module, "BorderType", nb::is_arithmetic())
        .value("BORDER_CONSTANT", ncnn::BORDER_CONSTANT)
        .value("BORDER_REPLICATE", ncnn::BORDER_REPLICATE)
        .value("BORDER_REFLECT", ncnn::BORDER_REFLECT);
    Operations<int, int, int, int, int, float>{module}.add("copy_make_border", ncnn::copy_make_border);
    Operations<int, int, int, int, int, int, int, float>{module}.add("copy_make_border_3d", ncnn::copy_make_border_3d);
    Operations<int, int, int, int>{module}.add("copy_cut_border", ncnn::copy_cut_border);
    Operations<int, int>{module}
        .add("resize_nearest", ncnn::resize_nearest)
        .add("resize_bilinear", ncnn::resize_bilinear)
        .add("resize_bicubic", ncnn::resize_bicubic);
    Operations<int>{module}.add("convert_packing", ncnn::convert_packing);
    Operations<>{module}
        .add("flatten", ncnn::flatten)
        .add("cast_float32_to_float16", ncnn::cast_float32_to_float16)
        .add("cast_float32_to_bfloat16", ncnn::cast_float32_to_bfloat16)
        .add("cast_float16_to_float32", ncnn::cast_float16_to_float32)
        .add("cast_bfloat16_to_float32", ncnn::cast_bfloat16_to_float32)
        .add("cast_int8_to_float32", ncnn::cast_int8_to_float32);
}

}  // namespace

void bind_mat(nb::module_& module) {
    nb::class_<Mat> mat(module, "Mat", "An array of up to four axes and a batch. Extents are given innermost first.");
    mat.def(nb::init<>())
        .def(nb::init<const Mat&>())
        .def(
            "__init__",
            [](Mat* self, const Buffer& array, int batch_index) { new (self) Mat(mat_from_array(array, batch_index)); },
            "array"_a, "batch_index"_a = kNoBatch)
        .def(
            "__init__",
            [](Mat* self, const nb::args& extents, size_t elemsize, int elempack, const nb::kwargs& named) {
                Mat made;
                create(made, extents, elemsize, elempack, named);
                new (self) Mat(made);
            },
            "extents"_a, "elemsize"_a = 4, "elempack"_a = 1, "kwargs"_a)
        .def("create", create, "extents"_a, "elemsize"_a = 4, "elempack"_a = 1, "kwargs"_a)
        .def(
            "create_like", [](Mat& self, const Mat& other, nb::handle /*allocator*/) { self.create_like(other); },
            "m"_a, "allocator"_a = nb::none())
        .def(
            "clone", [](const Mat& self, nb::handle /*allocator*/) { return self.clone(); }, "allocator"_a = nb::none())
        .def(
            "clone_from", [](Mat& self, const Mat& other, nb::handle /*allocator*/) { self.clone_from(other); },
            "mat"_a, "allocator"_a = nb::none())
        .def("reshape", reshape)
        .def("fill",
             [](Mat& self, float value) {
                 if (!self.empty() && self.elembits() != 32)
                     throw nb::value_error("fill writes float32; use numpy().fill");
                 self.fill(value);
             })
        .def("release", &Mat::release)
        .def("empty", &Mat::empty)
        .def("shape", &Mat::shape)
        .def("total", [](const Mat& self) { return self.total(); })
        .def("elembits", [](const Mat& self) { return self.elembits(); })
        .def_ro("dims", &Mat::dims)
        .def_ro("w", &Mat::w)
        .def_ro("h", &Mat::h)
        .def_ro("d", &Mat::d)
        .def_ro("c", &Mat::c)
        .def_ro("n", &Mat::n)
        .def_ro("cstep", &Mat::cstep)
        .def_ro("elemsize", &Mat::elemsize)
        .def_ro("elempack", &Mat::elempack)
        .def("numpy", array_from_mat, "format"_a = "", "batch_index"_a = kNoBatch,
             nb::sig("def numpy(self, format: str = '', batch_index: int = 233) -> numpy.typing.NDArray[typing.Any]"))
        .def(
            "__array__",
            [](const Mat& self, nb::handle dtype, nb::handle copy) {
                const nb::object array = array_from_mat(self, "", kNoBatch);
                return nb::module_::import_("numpy").attr(copy.is(nb::bool_(true)) ? "array" : "asarray")(array, dtype);
            },
            "dtype"_a = nb::none(), "copy"_a = nb::none())
        .def("__len__", [](const Mat& self) { return self.w; })
        .def("__getitem__", [](Mat& self, int64_t index) { return element(self, index); })
        .def("__setitem__", [](Mat& self, int64_t index, float value) { element(self, index) = value; })
        .def("__repr__", [](const Mat& self) {
            return nb::str("<Mat dims={} w={} h={} d={} c={} n={} elemsize={}>")
                .format(self.dims, self.w, self.h, self.d, self.c, self.n, self.elemsize);
        });
    bind_views(mat);
    bind_pixels(mat);
    bind_operations(module);
}

}  // namespace tessera::python
