#include "api/cpu.h"
#include "bindings.h"

namespace tessera::python {
namespace {

void bind_allocators(nb::module_& module) {
    nb::class_<Allocator> allocator(module, "Allocator", "Accepted wherever ncnn takes one, and never used.");
    allocator.def("__init__", [](Allocator* self, const nb::args& /*device*/) { new (self) Allocator; })
        .def("set_size_compare_ratio", [](Allocator&, float) {})
        .def("clear", [](Allocator&) {});
    for (const char* name : {"PoolAllocator", "UnlockedPoolAllocator", "VkAllocator", "VkBlobAllocator",
                             "VkStagingAllocator", "VkWeightAllocator", "VkWeightStagingAllocator"})
        module.attr(name) = allocator;
}

void bind_gpu(nb::module_& module) {
    using ncnn::GpuInfo;
    using ncnn::VulkanDevice;
    nb::class_<GpuInfo>(module, "GpuInfo")
        .def("device_name", &GpuInfo::device_name)
        .def("type", &GpuInfo::type)
        .def("vendor_id", &GpuInfo::vendor_id)
        .def("device_id", &GpuInfo::device_id)
        .def("api_version", &GpuInfo::api_version)
        .def("driver_version", &GpuInfo::driver_version);

    const auto info = [](const VulkanDevice& device) { return device.info; };
    const auto acquire = [](const VulkanDevice&) { return Allocator(); };
    const auto reclaim = [](const VulkanDevice&, const Allocator&) {};
    nb::class_<VulkanDevice>(module, "VulkanDevice")
        .def(nb::init<int>(), "device_index"_a = 0)
        .def("info", info)
        .def("get_heap_budget", &VulkanDevice::get_heap_budget)
        .def("acquire_blob_allocator", acquire)
        .def("acquire_staging_allocator", acquire)
        .def("reclaim_blob_allocator", reclaim)
        .def("reclaim_staging_allocator", reclaim);

    module.def("create_gpu_instance", [] { return ncnn::create_gpu_instance(); });
    module.def("destroy_gpu_instance", ncnn::destroy_gpu_instance);
    module.def("get_gpu_count", ncnn::get_gpu_count);
    module.def("get_default_gpu_index", ncnn::get_default_gpu_index);
    module.def("get_gpu_info", ncnn::get_gpu_info, "device_index"_a = 0);
    module.def("get_gpu_device", ncnn::get_gpu_device, "device_index"_a = 0, nb::rv_policy::reference);
}

void bind_cpu(nb::module_& module) {
    module.def("get_cpu_count", ncnn::get_cpu_count);
    module.def("get_big_cpu_count", ncnn::get_big_cpu_count);
    module.def("get_little_cpu_count", ncnn::get_little_cpu_count);
    module.def("get_physical_cpu_count", ncnn::get_physical_cpu_count);
    module.def("get_physical_big_cpu_count", ncnn::get_physical_big_cpu_count);
    module.def("get_physical_little_cpu_count", ncnn::get_physical_little_cpu_count);
    module.def("get_cpu_powersave", ncnn::get_cpu_powersave);
    module.def("set_cpu_powersave", ncnn::set_cpu_powersave);
    module.def("set_omp_num_threads", ncnn::set_omp_num_threads);
    module.def("set_omp_dynamic", ncnn::set_omp_dynamic);
    module.def("set_kmp_blocktime", ncnn::set_kmp_blocktime);
}

}  // namespace
}  // namespace tessera::python

NB_MODULE(_native, module) {
    using namespace tessera::python;
    // Custom layers' creators often close a cycle through their module's globals, which lasts until the process ends.
    nb::set_leak_warnings(false);
    module.attr("VERSION") = TESSERA_VERSION;
    module.def(
        "get_last_error",
        [] { return nb::object(nb::bytes(ncnn::get_last_error()).attr("decode")("utf-8", "replace")); },
        nb::sig("def get_last_error() -> str"), "Why this thread's last failed call failed.");
    bind_allocators(module);
    bind_cpu(module);
    bind_gpu(module);
    bind_mat(module);
    bind_layer(module);
    bind_net(module);
}
