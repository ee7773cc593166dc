#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/pair.h>

#include "api/datareader.h"
#include "bindings.h"

namespace tessera::python {
namespace {

using ncnn::Extractor;
using ncnn::Mat;
using ncnn::Option;
using ncnn::VkCompute;
using ncnn::VkMat;
using Path = std::filesystem::path;
using WithoutGil = nb::call_guard<nb::gil_scoped_release>;

/// A Net that owns what Python lent it. That is a base, so that it outlives the layers.
struct NetBelongings {
    std::list<LayerFactory> factories;
};
struct Net : NetBelongings, ncnn::Net {};

/// Copies what it reads, so that the model needs the bytes no longer.
class BytesReader final : public ncnn::DataReader {
public:
    explicit BytesReader(std::string_view bytes) : rest_(bytes) {}

    size_t read(void* buffer, size_t size) const override {
        const size_t count = rest_.copy(static_cast<char*>(buffer), size);
        rest_.remove_prefix(count);
        return count;
    }

private:
    mutable std::string_view rest_;
};

struct ZeroReader final : ncnn::DataReader {
    size_t read(void* buffer, size_t size) const override {
        memset(buffer, 0, size);
        return size;
    }
};

void bind_option(nb::module_& module) {
    nb::class_<Option> option(module, "Option");
    option.def(nb::init<>())
        .def_rw("num_threads", &Option::num_threads)
        .def_rw("vulkan_device_index", &Option::vulkan_device_index)
        .def_rw("openmp_blocktime", &Option::openmp_blocktime);
#define SWITCH(name) std::pair(#name, &Option::name)
    for (const auto& [name, field] : {SWITCH(lightmode),
                                      SWITCH(use_vulkan_compute),
                                      SWITCH(use_fp16_storage),
                                      SWITCH(use_fp16_packed),
                                      SWITCH(use_fp16_arithmetic),
                                      SWITCH(use_cooperative_matrix),
                                      SWITCH(use_subgroup_ops),
                                      SWITCH(use_winograd_convolution),
                                      SWITCH(use_winograd23_convolution),
                                      SWITCH(use_winograd43_convolution),
                                      SWITCH(use_winograd63_convolution),
                                      SWITCH(use_sgemm_convolution),
                                      SWITCH(use_packing_layout),
                                      SWITCH(use_shader_pack8),
                                      SWITCH(use_tensor_storage),
                                      SWITCH(use_bf16_storage),
                                      SWITCH(use_bf16_packed),
                                      SWITCH(use_int8_inference),
                                      SWITCH(use_int8_storage),
                                      SWITCH(use_int8_packed),
                                      SWITCH(use_int8_arithmetic)})
        option.def_rw(name, field);
#undef SWITCH
    for (const char* name :
         {"blob_allocator", "workspace_allocator", "blob_vkallocator", "workspace_vkallocator", "staging_vkallocator"})
        option.def_prop_rw(
            name, [](const Option&) -> nb::object { return nb::none(); }, [](Option&, nb::handle) {},
            nb::for_setter(nb::arg().none()));
}

/// `Blob` is a name or an index.
template <class Blob>
void bind_blob_access(nb::class_<Extractor>& extractor, const char* key) {
    const auto input = [](Extractor& self, Blob blob, const Mat& value) { return self.input(blob, value); };
    const auto input_on_gpu = [](Extractor& self, Blob blob, const VkMat& value) { return self.input(blob, value); };
    extractor.def("input", input, nb::arg(key), "mat"_a)
        .def("input", input_on_gpu, nb::arg(key), "mat"_a)
        .def(
            "extract",
            [](Extractor& self, Blob blob, int type) {
                std::pair<int, Mat> result;
                result.first = self.extract(blob, result.second, type);
                return result;
            },
            nb::arg(key), "type"_a = 0, WithoutGil())
        .def(
            "extract",
            [](Extractor& self, Blob blob, Mat& result, int type) { return self.extract(blob, result, type); },
            nb::arg(key), "feat"_a, "type"_a = 0, WithoutGil())
        .def(
            "extract",
            [](Extractor& self, Blob blob, VkMat& result, VkCompute& commands) {
                return self.extract(blob, result, commands);
            },
            nb::arg(key), "feat"_a, "cmd"_a, WithoutGil());
}

/// Just enough to leave a blob on the GPU from one run to the next.
void bind_resident_blobs(nb::module_& module) {
    nb::class_<VkMat>(module, "VkMat", "A blob in a GPU's memory.")
        .def(nb::init<>())
        .def("empty", &VkMat::empty)
        .def("shape", &VkMat::shape);
    nb::class_<VkCompute>(module, "VkCompute")
        .def(nb::init<const ncnn::VulkanDevice*>(), "vkdev"_a, nb::keep_alive<1, 2>())
        .def("submit_and_wait", &VkCompute::submit_and_wait, WithoutGil());
}

void bind_extractor(nb::module_& module) {
    nb::class_<Extractor> extractor(module, "Extractor");
    extractor.def("clear", &Extractor::clear)
        .def("set_light_mode", &Extractor::set_light_mode)
        .def(
            "__enter__", [](Extractor& self) { return &self; }, nb::rv_policy::none)
        .def("__exit__", [](Extractor& self, const nb::args&) { self.clear(); });
    bind_blob_access<const char*>(extractor, "blob_name");
    bind_blob_access<int>(extractor, "blob_index");
    for (const char* name : {"set_blob_allocator", "set_workspace_allocator", "set_blob_vkallocator",
                             "set_workspace_vkallocator", "set_staging_vkallocator"})
        extractor.def(name, [](Extractor&, nb::handle) {}, "allocator"_a.none());
}

template <class Type>
int register_layer(Net& net, Type type, const nb::callable& create, const nb::object& destroy) {
    return net.register_custom_layer(type, LayerFactory::make_layer, nullptr,
                                     &net.factories.emplace_back(LayerFactory{create, destroy}));
}

}  // namespace

void bind_net(nb::module_& module) {
    bind_option(module);
    bind_resident_blobs(module);
    bind_extractor(module);
    nb::class_<ZeroReader>(module, "DataReaderFromEmpty", "Weights that are all zero.").def(nb::init<>());
    nb::class_<ncnn::Blob>(module, "Blob")
        .def_ro("name", &ncnn::Blob::name)
        .def_ro("producer", &ncnn::Blob::producer)
        .def_ro("consumer", &ncnn::Blob::consumer)
        .def_ro("shape", &ncnn::Blob::shape);

    const auto names = [](const std::vector<const char*>& list) {
        return std::vector<std::string>(list.begin(), list.end());
    };
    nb::class_<Net>(module, "Net")
        .def(nb::init<>())
        .def_rw("opt", &Net::opt)
        .def(
            "set_vulkan_device", [](Net& self, int index) { self.set_vulkan_device(index); }, "device_index"_a)
        .def(
            "set_vulkan_device",
            [](Net& self, const ncnn::VulkanDevice& device) { self.set_vulkan_device(device.info.device_index()); },
            "vkdev"_a)
        .def(
            "vulkan_device", [](const Net& self) { return self.vulkan_device(); }, nb::rv_policy::reference)
        .def("register_custom_layer", register_layer<const char*>, "type"_a, "creator"_a, "destroyer"_a = nb::none())
        .def("register_custom_layer", register_layer<int>, "index"_a, "creator"_a, "destroyer"_a = nb::none())
        .def(
            "load_param", [](Net& self, const Path& path) { return self.load_param(path.c_str()); }, "protopath"_a,
            WithoutGil())
        .def(
            "load_param_bin", [](Net& self, const Path& path) { return self.load_param_bin(path.c_str()); },
            "protopath"_a, WithoutGil())
        .def(
            "load_param_mem", [](Net& self, const char* text) { return self.load_param_mem(text); }, "mem"_a,
            WithoutGil())
        .def(
            "load_model", [](Net& self, const Path& path) { return self.load_model(path.c_str()); }, "modelpath"_a,
            WithoutGil())
        .def(
            "load_model", [](Net& self, const ZeroReader& reader) { return self.load_model(reader); }, "dr"_a,
            WithoutGil())
        .def(
            "load_model_mem",
            [](Net& self, const nb::bytes& bytes) {
                return self.load_model(BytesReader({bytes.c_str(), bytes.size()}));
            },
            "mem"_a)
        .def("clear", [](Net& self) { self.clear(); })
        .def(
            "create_extractor", [](const Net& self) { return self.create_extractor(); }, nb::keep_alive<0, 1>())
        .def("input_indexes", [](const Net& self) { return self.input_indexes(); })
        .def("output_indexes", [](const Net& self) { return self.output_indexes(); })
        .def("input_names", [=](const Net& self) { return names(self.input_names()); })
        .def("output_names", [=](const Net& self) { return names(self.output_names()); })
        .def("blobs", [](const Net& self) { return self.blobs(); })
        .def("layers",
             [](const Net& self) {
                 // Descriptions, which stay valid when the Net is cleared.
                 std::vector<ncnn::Layer> layers;
                 for (const ncnn::Layer* layer : self.layers()) layers.push_back(*layer);
                 return layers;
             })
        .def(
            "__enter__", [](Net& self) { return &self; }, nb::rv_policy::none)
        .def("__exit__", [](Net& self, const nb::args&) { self.clear(); });
}

}  // namespace tessera::python
