#include "core/shape.h"

namespace tessera {

int64_t volume(const Dims& shape, int first, int last) {
    int64_t product = 1;
    for (int axis = first; axis < last; axis++) product *= shape[axis];
    return product;
}

void check_shape(const Dims& shape) {
    int64_t product = 1;
    for (const int64_t extent : shape) {
        require(extent > 0, "shape ", shape, " has an empty or negative extent");
        require(extent <= kMaxElements / product, "shape ", shape, " is past the limit of ", kMaxElements, " elements");
        product *= extent;
    }
}

Dims dense_strides(const Dims& shape) {
    Dims strides = shape;
    int64_t stride = 1;
    for (int axis = shape.size() - 1; axis >= 0; axis--) {
        strides[axis] = stride;
        stride *= shape[axis];
    }
    return strides;
}

Dims permuted(const Dims& dims, const Dims& order) {
    Dims result;
    for (const int64_t axis : order) result.push_back(dims[static_cast<int>(axis)]);
    return result;
}

Dims inverse_permutation(const Dims& order) {
    Dims inverse = order;
    for (int i = 0; i < order.size(); i++) inverse[static_cast<int>(order[i])] = i;
    return inverse;
}

void append(std::string& out, const Dims& dims) {
    out += '[';
    for (int i = 0; i < dims.size(); i++) out += text(i == 0 ? "" : ",", dims[i]);
    out += ']';
}

}  // namespace tessera
