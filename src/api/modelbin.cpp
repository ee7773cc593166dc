#include "api/modelbin.h"

#include <climits>

#include "api/internal/guard.h"
#include "api/internal/mat_tensor.h"
#include "api/internal/reader_source.h"
#include "api/internal/weight_mats.h"
#include "format/bin_reader.h"

ncnn::Mat tessera::read_weight_mat(WeightReader& weights, int count, int type) {
    const bool is_bytes = type == 3 || type == 4 || type == 6 || type == 8;
    require(type == 0 || type == 1 || is_bytes, "expected weights of type 0, 1, 3, 4, 6 or 8, found ", type);
    const auto role = is_bytes ? WeightReader::Role::Packed : WeightReader::Role::Matrix;
    const Tensor values = type == 1 ? weights.raw({1, count}) : weights.tagged({1, count}, role);
    if (type == 1 || !weights.last_was_int8()) return mat_of(values);
    ncnn::Mat bytes = allocate_mat(ncnn::MatLayout::aligned(1, count, 1, 1, 1, 1, 1));
    std::transform(values.data.get(), values.data.get() + count, static_cast<int8_t*>(bytes.data),
                   [](float value) { return static_cast<int8_t>(value); });
    return bytes;
}

namespace ncnn {
namespace {

/// 0, which no reader accepts, if an int cannot hold it.
int product(int a, int b, int c = 1, int d = 1) {
    const double count = 1.0 * a * b * c * d;
    return count > 0 && count <= INT_MAX ? static_cast<int>(count) : 0;
}

}  // namespace

ModelBin::~ModelBin() = default;
Mat ModelBin::load(int /*w*/, int /*type*/) const { return {}; }
Mat ModelBin::load(int w, int h, int type) const { return load(product(w, h), type).reshape(w, h); }
Mat ModelBin::load(int w, int h, int c, int type) const { return load(product(w, h, c), type).reshape(w, h, c); }
Mat ModelBin::load(int w, int h, int d, int c, int type) const {
    return load(product(w, h, d, c), type).reshape(w, h, d, c);
}

Mat ModelBinFromDataReader::load(int w, int type) const {
    Mat mat;
    tessera::guarded([&] {
        tessera::ReaderSource source(*reader_);
        tessera::BinReader weights(source);
        mat = tessera::read_weight_mat(weights, w, type);
    });
    return mat;
}

Mat ModelBinFromMatArray::load(int /*w*/, int /*type*/) const { return next_ ? *next_++ : Mat(); }

}  // namespace ncnn
