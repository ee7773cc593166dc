// Between NumPy arrays and Mats, without copies.

#include <nanobind/ndarray.h>

#include <any>
#include <map>
#include <mutex>

#include "bindings.h"

namespace tessera::python {
namespace {

using DenseArray = nb::ndarray<nb::c_contig, nb::device::cpu>;

/// The allocator of Mats whose memory is an array's or another Mat's. Freeing such a Mat lets go of that owner.
class Lender final : public ncnn::Allocator {
public:
    /// Mats may outlive every static object, so it is never destroyed.
    static Lender& instance() {
        static auto* const lender = new Lender;
        return *lender;
    }

    ncnn::Mat lend(const ncnn::MatLayout& layout, void* data, std::any owner) {
        ncnn::Mat mat(layout, data, this);
        const std::scoped_lock lock(mutex_);
        mat.refcount = &loans_.emplace(data, Loan{std::move(owner)})->second.mats;
        return mat;
    }

    /// It has no memory of its own.
    void* fastMalloc(size_t /*size*/) override { return nullptr; }

    void fastFree(void* data) override {
        // Letting go of an array takes the GIL, so that happens after the lock is released.
        Loans::node_type ended;
        const std::scoped_lock lock(mutex_);
        const auto [first, last] = loans_.equal_range(data);
        ended = loans_.extract(
            std::find_if(first, last, [](auto& loan) { return ncnn::NCNN_XADD(&loan.second.mats, 0) == 0; }));
    }

private:
    struct Loan {
        std::any owner;
        int mats = 1;
    };
    using Loans = std::multimap<void*, Loan>;

    std::mutex mutex_;
    Loans loans_;
};

bool is_usable(nb::handle source, DenseArray& array) {
    return nb::try_cast(source, array, false) && array.itemsize() <= sizeof(float) &&
           reinterpret_cast<uintptr_t>(array.data()) % array.itemsize() == 0;
}

DenseArray dense_array(nb::handle source, int batch_index) {
    DenseArray array;
    if ((batch_index == 0 || batch_index == kNoBatch) && is_usable(source, array)) return array;

    const nb::module_ numpy = nb::module_::import_("numpy");
    nb::object copy = numpy.attr("asarray")(source);
    if (batch_index != kNoBatch) copy = numpy.attr("moveaxis")(copy, batch_index, 0);
    const nb::object type = copy.attr("dtype");
    const char kind = nb::cast<char>(type.attr("kind"));
    if (std::string_view("biuf").find(kind) == std::string_view::npos) throw nb::type_error("a Mat holds real numbers");
    const nb::object wide = numpy.attr(kind == 'f' ? "float32" : "int32");
    copy = copy.attr("astype")(
        nb::cast<size_t>(type.attr("itemsize")) > sizeof(float) ? wide : type.attr("newbyteorder")("="),
        "order"_a = "C");
    return nb::cast<DenseArray>(copy);
}

nb::dlpack::dtype number_type(const std::string& format, size_t bytes) {
    constexpr nb::dlpack::dtype kHalf{static_cast<uint8_t>(nb::dlpack::dtype_code::Float), 16, 1};
    const std::map<std::string, nb::dlpack::dtype> types = {{"f", nb::dtype<float>()},   {"e", kHalf},
                                                            {"b", nb::dtype<int8_t>()},  {"B", nb::dtype<uint8_t>()},
                                                            {"i", nb::dtype<int32_t>()}, {"d", nb::dtype<double>()}};
    const auto found = types.find(!format.empty() ? format : bytes == 1 ? "b" : bytes == 2 ? "e" : "f");
    if (found == types.end() || found->second.bits != 8 * bytes)
        throw nb::value_error("that format does not suit the size of the Mat's elements");
    return found->second;
}

}  // namespace

ncnn::Mat mat_from_array(nb::handle source, int batch_index) {
    const DenseArray array = dense_array(source, batch_index);
    const int first = batch_index == kNoBatch ? 0 : 1, dims = static_cast<int>(array.ndim()) - first;
    if (dims < 1 || dims > 4) throw nb::value_error("a Mat has one to four axes, besides any batch");
    if (array.size() > INT32_MAX) throw nb::value_error("a Mat holds fewer than 2**31 numbers");
    if (array.size() == 0) return {};

    const auto extent = [&](int axis, bool present) { return present ? static_cast<int>(array.shape(axis)) : 1; };
    const int last = first + dims - 1;
    ncnn::MatLayout layout{
        array.itemsize(),       1, dims, extent(last, true), extent(last - 1, dims > 1), extent(last - 2, dims > 3),
        extent(first, dims > 2)};
    layout.cstep = layout.plane_size();
    layout.n = extent(0, first == 1);
    layout.nstep = layout.total();
    return Lender::instance().lend(layout, array.data(), array);
}

ncnn::Mat shared_view(const ncnn::Mat& view, const ncnn::Mat& whole) {
    // A Mat that counts references takes all of `cstep` for its own.
    ncnn::MatLayout layout = view;
    if (layout.c == 1) layout.cstep = layout.plane_size();
    return Lender::instance().lend(layout, view.data, whole);
}

nb::object array_from_mat(const ncnn::Mat& mat, const std::string& format, int batch_index) {
    if (mat.empty()) return nb::module_::import_("numpy").attr("empty")(0, "float32");
    if (mat.elempack != 1) throw nb::value_error("a packed Mat has no array; use convert_packing first");

    std::vector<size_t> shape;
    std::vector<int64_t> strides;
    const auto add_axis = [&](bool present, int extent, size_t stride) {
        if (!present) return;
        shape.push_back(extent);
        strides.push_back(static_cast<int64_t>(stride));
    };
    add_axis(batch_index != kNoBatch || mat.n > 1, mat.n, mat.nstep);
    add_axis(mat.dims > 2, mat.c, mat.cstep);
    add_axis(mat.dims > 3, mat.d, static_cast<size_t>(mat.w) * mat.h);
    add_axis(mat.dims > 1, mat.h, mat.w);
    add_axis(true, mat.w, 1);

    // The array owns a Mat of its own, since this one may be released or filled again.
    const nb::object owner = nb::cast(ncnn::Mat(mat));
    nb::object array = nb::ndarray<nb::numpy>(mat.data, shape.size(), shape.data(), owner, strides.data(),
                                              number_type(format, mat.elemsize))
                           .cast();
    return batch_index == 0 || batch_index == kNoBatch
               ? array
               : nb::module_::import_("numpy").attr("moveaxis")(array, 0, batch_index);
}

}  // namespace tessera::python
