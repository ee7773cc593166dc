#pragma once

#include "mat.h"

namespace ncnn {

/// A named tensor of a Net.
class Blob {
public:
    std::string name;
    /// Layer indices, or -1. Of several readers, `consumer` is the last.
    int producer = -1;
    int consumer = -1;
    /// The extents that the file hints at, if it does. It has no data.
    Mat shape;
};

}  // namespace ncnn
