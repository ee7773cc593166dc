#pragma once

#include "api/mat.h"
#include "format/weight_reader.h"

namespace tessera {

/// The next `count` weights, as `ncnn::ModelBin::load` gives them.
ncnn::Mat read_weight_mat(WeightReader& weights, int count, int type);

}  // namespace tessera
