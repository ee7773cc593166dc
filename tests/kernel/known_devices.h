#pragma once

#include <ostream>
#include <string>
#include <vector>

#include "kernel/capabilities.h"

namespace tessera::test {

struct KnownDevice {
    std::string name;
    Capabilities capabilities;

    friend std::ostream& operator<<(std::ostream& out, const KnownDevice& device) { return out << device.name; }
};

inline Capabilities desktop(int compute_units, int shared_bytes, int subgroup_size) {
    return {.max_workgroup_size = 1024,
            .shared_bytes = shared_bytes,
            .push_constant_bytes = 256,
            .max_bindings = 32,
            .max_binding_bytes = (int64_t{1} << 32) - 1,
            .compute_units = compute_units,
            .fp16_storage = true,
            .fp16_arithmetic = true,
            .int8_storage = true,
            .int8_dot_product = true,
            .buffer_addresses = true,
            .subgroup_size = subgroup_size,
            .subgroup_arithmetic = true,
            .subgroup_shuffle = true};
}

inline std::vector<MatrixShape> with_both_sums(const std::vector<MatrixShape>& shapes) {
    std::vector<MatrixShape> both;
    for (MatrixShape shape : shapes) {
        for (const NumberType sum : {NumberType::F16, NumberType::F32}) {
            shape.sum = sum;
            both.push_back(shape);
        }
    }
    return both;
}

inline Capabilities rtx_3060() {
    Capabilities device = desktop(28, 49152, 32);
    device.khr_shapes = device.nv_shapes = with_both_sums({{16, 16, 16}, {16, 8, 16}, {16, 8, 8}});
    for (const int n : {16, 8}) device.khr_shapes.push_back({16, n, 32, NumberType::I8, NumberType::I32});
    device.fragments = Fragments::Known;
    return device;
}

inline Capabilities h100() {
    Capabilities device = rtx_3060();
    device.compute_units = 132;
    device.coopmat2_shapes = with_both_sums({{.m = 16, .n = 16, .k = 16, .workgroup_size = 32},
                                             {.m = 16, .n = 16, .k = 16, .workgroup_size = 64},
                                             {.m = 32, .n = 16, .k = 16, .workgroup_size = 128},
                                             {.m = 32, .n = 32, .k = 16, .workgroup_size = 256}});
    device.coopmat2_max_dimension = 1024;
    device.coopmat2_reserved_shared_bytes = 8192;
    return device;
}

inline Capabilities rx_7900_xtx() {
    Capabilities device = desktop(96, 65536, 64);
    device.khr_shapes = with_both_sums({{16, 16, 16}});
    return device;
}

/// Its matrix units only have fp32 sums.
inline Capabilities intel_xe() {
    Capabilities device = desktop(32, 32768, 8);
    device.khr_shapes = {{8, 8, 16}};
    return device;
}

inline std::vector<KnownDevice> known_devices() {
    return {{"h100", h100()},
            {"rtx_3060", rtx_3060()},
            {"rx_7900_xtx", rx_7900_xtx()},
            {"intel_xe", intel_xe()},
            {"vulkan_11", {}}};
}

}  // namespace tessera::test
