#pragma once

#include <filesystem>

#include "core/tensor.h"

namespace tessera::harness {

/// Reads NumPy's format: float16, float32 or float64, in C or Fortran order.
Tensor read_npy(const std::filesystem::path& path);

/// An empty tensor is written as an array of length 0.
void write_npy(const std::filesystem::path& path, const Tensor& tensor);

}  // namespace tessera::harness
