#pragma once

#include <nanobind/nanobind.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include "api/net.h"

namespace tessera::python {

namespace nb = nanobind;
using namespace nb::literals;

/// ncnn's `batch_index` for an array without a batch axis.
inline constexpr int kNoBatch = 233;

/// Stands in for every kind of allocator. Python objects must own their memory, and the planner manages the GPU's.
struct Allocator {};

/// Shares the memory of a dense, writable array, and keeps it alive. Any other is copied; float64 becomes float32.
ncnn::Mat mat_from_array(nb::handle source, int batch_index);
/// Shares the Mat's memory. `format` is a NumPy type code, or empty to go by the element's size.
nb::object array_from_mat(const ncnn::Mat& mat, const std::string& format, int batch_index);
/// `view`, holding on to the memory of the Mat that it is a part of.
ncnn::Mat shared_view(const ncnn::Mat& view, const ncnn::Mat& whole);

/// The arguments of `register_custom_layer`.
struct LayerFactory {
    nb::object create, destroy;

    /// `factory` is a LayerFactory.
    static ncnn::Layer* make_layer(void* factory);
};

void bind_mat(nb::module_& module);
void bind_layer(nb::module_& module);
void bind_net(nb::module_& module);

}  // namespace tessera::python
