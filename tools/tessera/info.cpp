#include "gpu/devices.h"
#include "runtime/vulkan/self_check.h"
#include "tessera/commands.h"

namespace tessera::harness {
namespace {

constexpr std::array kKinds = {"discrete", "integrated", "virtual", "software"};
constexpr std::array kNumberTypes = {"fp16", "fp32", "bf16", "int8", "int32"};

Table matrix_shapes(const Capabilities& capabilities) {
    Table table{"matrix_shapes"};
    const auto add = [&](const char* extension, const std::vector<MatrixShape>& shapes) {
        for (const MatrixShape& shape : shapes)
            table.rows.push_back(
                {{"matrices", extension},
                 {"m", shape.m},
                 {"n", shape.n},
                 {"k", shape.k},
                 {"operands", kNumberTypes.at(static_cast<size_t>(shape.operand))},
                 {"sums", kNumberTypes.at(static_cast<size_t>(shape.sum))},
                 {"threads", shape.workgroup_size ? shape.workgroup_size : capabilities.subgroup_size}});
    };
    add("coopmat2", capabilities.coopmat2_shapes);
    add("khr", capabilities.khr_shapes);
    add("nv", capabilities.nv_shapes);
    return table;
}

Table fast_paths(Device& device) {
    Table table{"paths"};
    for (const PathStatus& path : path_statuses(device))
        table.rows.push_back({{"path", path.path}, {"status", path.status}, {"detail", path.detail}});
    return table;
}

Report describe_device(int index) {
    const std::shared_ptr<Device> device = open_device(index);
    const DeviceIdentity& identity = device->info().identity;
    const Capabilities& capabilities = device->capabilities();
    return {{{"name", identity.name},
             {"gpu", index},
             {"kind", kKinds.at(static_cast<size_t>(identity.kind))},
             {"driver", text(identity.driver_name, " ", identity.driver_info)},
             {"vulkan", text(identity.api_version >> 22, ".", identity.api_version >> 12 & 0x3ff, ".",
                             identity.api_version & 0xfff)},
             {"memory_mib", mebibytes(device->info().details.heap_bytes)},
             {"memory_is_mappable", device->info().details.heap_is_mappable},
             {"largest_binding_mib", mebibytes(capabilities.max_binding_bytes)},
             {"compute_units", capabilities.compute_units},
             {"queues", device->info().details.queue_count},
             {"workgroup_size", capabilities.max_workgroup_size},
             {"shared_bytes", capabilities.shared_bytes},
             {"subgroup_size", capabilities.subgroup_size},
             {"subgroup_arithmetic", capabilities.subgroup_arithmetic},
             {"subgroup_shuffle", capabilities.subgroup_shuffle},
             {"fp16_storage", capabilities.fp16_storage},
             {"fp16_arithmetic", capabilities.fp16_arithmetic},
             {"int8_storage", capabilities.int8_storage},
             {"int8_dot_product", capabilities.int8_dot_product},
             {"buffer_addresses", capabilities.buffer_addresses}},
            {fast_paths(*device), matrix_shapes(capabilities)}};
}

}  // namespace

bool info(const Request& request) {
    for (int index = 0; index < std::ssize(list_devices()); index++) request.print(describe_device(index));
    return !list_devices().empty();
}

}  // namespace tessera::harness
