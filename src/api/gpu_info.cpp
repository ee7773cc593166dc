#include <algorithm>

#include "api/gpu.h"
#include "gpu/device_info.h"
#include "kernel/matrix_shape.h"

namespace ncnn {
namespace {

using tessera::MatrixShape;
using tessera::NumberType;

const std::vector<MatrixShape>& subgroup_shapes(const tessera::Capabilities& can) {
    return can.khr_shapes.empty() ? can.nv_shapes : can.khr_shapes;
}

const MatrixShape* first_int8_shape(const std::vector<MatrixShape>& shapes) {
    const auto found = std::ranges::find(shapes, NumberType::I8, &MatrixShape::operand);
    return found == shapes.end() ? nullptr : &*found;
}

}  // namespace

const char* GpuInfo::device_name() const { return info_->identity.name.c_str(); }
const char* GpuInfo::driver_name() const { return info_->identity.driver_name.c_str(); }
int GpuInfo::type() const { return index_ < 0 ? -1 : static_cast<int>(info_->identity.kind); }
uint32_t GpuInfo::vendor_id() const { return info_->identity.vendor_id; }
uint32_t GpuInfo::device_id() const { return info_->identity.device_id; }
uint32_t GpuInfo::driver_id() const { return info_->identity.driver_id; }
uint32_t GpuInfo::driver_version() const { return info_->identity.driver_version; }
uint32_t GpuInfo::api_version() const { return info_->identity.api_version; }
const uint8_t* GpuInfo::pipeline_cache_uuid() const { return info_->identity.pipeline_cache_uuid.data(); }

uint32_t GpuInfo::max_shared_memory_size() const { return info_->capabilities.shared_bytes; }
uint32_t GpuInfo::max_workgroup_invocations() const { return info_->details.max_workgroup_invocations; }
uint32_t GpuInfo::max_workgroup_size_x() const { return info_->details.max_workgroup_size[0]; }
uint32_t GpuInfo::max_workgroup_size_y() const { return info_->details.max_workgroup_size[1]; }
uint32_t GpuInfo::max_workgroup_size_z() const { return info_->details.max_workgroup_size[2]; }
uint32_t GpuInfo::max_workgroup_count_x() const { return info_->details.max_workgroup_count[0]; }
uint32_t GpuInfo::max_workgroup_count_y() const { return info_->details.max_workgroup_count[1]; }
uint32_t GpuInfo::max_workgroup_count_z() const { return info_->details.max_workgroup_count[2]; }
size_t GpuInfo::buffer_offset_alignment() const { return info_->capabilities.binding_alignment; }
size_t GpuInfo::memory_map_alignment() const { return info_->details.map_alignment; }
size_t GpuInfo::non_coherent_atom_size() const { return info_->details.non_coherent_atom_size; }
bool GpuInfo::resizable_bar_enabled() const { return info_->details.heap_is_mappable; }
float GpuInfo::timestamp_period() const { return info_->details.timestamp_period; }
uint32_t GpuInfo::compute_queue_count() const { return info_->details.queue_count; }
uint32_t GpuInfo::compute_queue_family_index() const { return info_->details.queue_family; }

uint32_t GpuInfo::subgroup_size() const { return info_->details.subgroup_size; }
uint32_t GpuInfo::min_subgroup_size() const { return info_->details.min_subgroup_size; }
uint32_t GpuInfo::max_subgroup_size() const { return info_->details.max_subgroup_size; }
uint32_t GpuInfo::max_compute_workgroup_subgroups() const { return info_->details.max_workgroup_subgroups; }
uint32_t GpuInfo::support_subgroup_ops() const {
    return info_->capabilities.subgroup_size > 0 ? info_->details.subgroup_operations : 0;
}
bool GpuInfo::support_subgroup_size_control() const { return info_->details.subgroup_size_control; }
bool GpuInfo::support_compute_full_subgroups() const { return info_->details.full_subgroups; }

bool GpuInfo::support_fp16_storage() const { return info_->capabilities.fp16_storage; }
bool GpuInfo::support_fp16_uniform() const { return support_fp16_storage() && info_->details.fp16_uniform; }
bool GpuInfo::support_fp16_arithmetic() const { return info_->capabilities.fp16_arithmetic; }
bool GpuInfo::support_int8_storage() const { return info_->capabilities.int8_storage; }
bool GpuInfo::support_int8_uniform() const { return support_int8_storage() && info_->details.int8_uniform; }
bool GpuInfo::support_int8_arithmetic() const { return info_->details.int8_arithmetic; }
bool GpuInfo::support_int16_arithmetic() const { return info_->details.int16_arithmetic; }

bool GpuInfo::support_cooperative_matrix() const { return !subgroup_shapes(info_->capabilities).empty(); }
bool GpuInfo::support_int8_cooperative_matrix() const {
    return first_int8_shape(subgroup_shapes(info_->capabilities)) != nullptr;
}
int GpuInfo::support_VK_KHR_cooperative_matrix() const { return !info_->capabilities.khr_shapes.empty(); }
int GpuInfo::support_VK_NV_cooperative_matrix() const { return !info_->capabilities.nv_shapes.empty(); }
int GpuInfo::support_VK_NV_cooperative_matrix2() const { return !info_->capabilities.coopmat2_shapes.empty(); }
bool GpuInfo::support_extension(const char* name) const {
    return name != nullptr && std::ranges::count(info_->details.extensions, std::string_view(name)) > 0;
}

bool GpuInfo::has_matrix_shape(int m, int n, int k) const {
    return std::ranges::any_of(subgroup_shapes(info_->capabilities), [&](const MatrixShape& shape) {
        return shape.operand == NumberType::F16 && shape.m == m && shape.n == n && shape.k == k;
    });
}

void GpuInfo::get_optimal_cooperative_matrix_mnk(int m, int n, int k, int operand_type, int sum_type, int scope,
                                                 int& shape_m, int& shape_n, int& shape_k, int& lanes) const {
    const tessera::Capabilities& can = info_->capabilities;
    const auto& shapes = scope == VK_SCOPE_WORKGROUP_KHR ? can.coopmat2_shapes : subgroup_shapes(can);
    const MatrixShape* shape = nullptr;
    if (operand_type == VK_COMPONENT_TYPE_FLOAT16_KHR) {
        const NumberType sum = sum_type == VK_COMPONENT_TYPE_FLOAT16_KHR ? NumberType::F16 : NumberType::F32;
        shape = tessera::choose_matrix_shape(shapes, m, n, k, sum);
    } else if (operand_type == VK_COMPONENT_TYPE_SINT8_KHR) {
        shape = first_int8_shape(shapes);
    }
    shape_m = shape ? shape->m : 0;
    shape_n = shape ? shape->n : 0;
    shape_k = shape ? shape->k : 0;
    lanes = shape ? can.subgroup_size : 0;
}

}  // namespace ncnn
