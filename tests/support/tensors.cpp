#include "support/tensors.h"

namespace tessera::test {

std::vector<float> values(const Tensor& tensor) {
    const Tensor dense = tensor.dense();
    return {dense.data.get(), dense.data.get() + dense.size()};
}

}  // namespace tessera::test
