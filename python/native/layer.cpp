// Stand-alone layers, and custom layers written in Python.

#include "bindings.h"

namespace tessera::python {
namespace {

using ncnn::Layer;
using ncnn::Mat;
using ncnn::Option;
using Mats = std::vector<Mat>;

/// What a Net holds for a Python subclass of Layer.
class ScriptedLayer final : public Layer {
public:
    ScriptedLayer(nb::object script, nb::object destroy) : script_(std::move(script)), destroy_(std::move(destroy)) {
        take_flags();
    }

    ~ScriptedLayer() override {
        const nb::gil_scoped_acquire gil;
        try {
            if (!destroy_.is_none()) destroy_(script_);
        } catch (nb::python_error& error) {
            error.discard_as_unraisable(destroy_);
        }
        script_.reset();
        destroy_.reset();
    }

    int load_param(const ncnn::ParamDict& params) override {
        const nb::gil_scoped_acquire gil;
        auto& described = nb::cast<Layer&>(script_);
        described.type = type;
        described.name = name;
        described.bottoms = bottoms;
        described.tops = tops;
        const int status = call("load_param", params);
        take_flags();
        return status;
    }
    int load_model(const ncnn::ModelBin& weights) override { return call("load_model", &weights); }
    int create_pipeline(const Option& opt) override { return call("create_pipeline", opt); }
    int destroy_pipeline(const Option& opt) override { return call("destroy_pipeline", opt); }

    using Layer::forward;
    using Layer::forward_inplace;
    int forward(const Mat& input, Mat& output, const Option& opt) const override {
        return call_and_read(output, "forward", opt, input);
    }
    int forward(const Mats& inputs, Mats& outputs, const Option& opt) const override {
        return call_and_read(outputs, "forward", opt, inputs);
    }
    int forward_inplace(Mat& blob, const Option& opt) const override {
        return call_and_read(blob, "forward_inplace", opt);
    }
    int forward_inplace(Mats& blobs, const Option& opt) const override {
        return call_and_read(blobs, "forward_inplace", opt);
    }

private:
    void take_flags() {
        const auto& described = nb::cast<const Layer&>(script_);
        one_blob_only = described.one_blob_only;
        support_inplace = described.support_inplace;
    }

    template <class... Arguments>
    int call(const char* method, const Arguments&... arguments) const {
        const nb::gil_scoped_acquire gil;
        const nb::object status = script_.attr(method)(arguments...);
        return status.is_none() ? 0 : nb::cast<int>(status);
    }

    /// The script fills in a copy of `results`, which it may keep.
    template <class Results, class... Inputs>
    int call_and_read(Results& results, const char* method, const Option& opt, const Inputs&... inputs) const {
        const nb::gil_scoped_acquire gil;
        const nb::object filled = nb::cast(results, nb::rv_policy::copy);
        const int status = call(method, inputs..., filled, opt);
        results = nb::cast<Results>(filled);
        return status;
    }

    nb::object script_, destroy_;
};

template <class Value>
void bind_param_type(nb::class_<ncnn::ParamDict>& params) {
    params.def("get",
               [](const ncnn::ParamDict& self, int id, const Value& fallback) { return self.get(id, fallback); });
    params.def("set", [](ncnn::ParamDict& self, int id, const Value& value) { self.set(id, value); });
}

/// Like ncnn's ModelBinFromMatArray, but it owns the Mats and knows when they run out.
class ModelBinFromList final : public ncnn::ModelBin {
public:
    explicit ModelBinFromList(Mats weights) : weights_(std::move(weights)) {}

    using ModelBin::load;
    Mat load(int /*w*/, int /*type*/) const override { return next_ < weights_.size() ? weights_[next_++] : Mat(); }

private:
    Mats weights_;
    mutable size_t next_ = 0;
};

}  // namespace

Layer* LayerFactory::make_layer(void* factory) {
    const nb::gil_scoped_acquire gil;
    const auto& self = *static_cast<const LayerFactory*>(factory);
    return new ScriptedLayer(self.create(), self.destroy);
}

void bind_layer(nb::module_& module) {
    nb::class_<ncnn::ParamDict> params(module, "ParamDict");
    params.def(nb::init<>()).def("type", &ncnn::ParamDict::type);
    bind_param_type<int>(params);
    bind_param_type<float>(params);
    bind_param_type<Mat>(params);
    bind_param_type<std::string>(params);

    using ncnn::ModelBin;
    nb::class_<ModelBin>(module, "ModelBin")
        .def("load", nb::overload_cast<int, int>(&ModelBin::load, nb::const_))
        .def("load", nb::overload_cast<int, int, int>(&ModelBin::load, nb::const_))
        .def("load", nb::overload_cast<int, int, int, int>(&ModelBin::load, nb::const_))
        .def("load", nb::overload_cast<int, int, int, int, int>(&ModelBin::load, nb::const_));
    nb::class_<ModelBinFromList, ModelBin>(module, "ModelBinFromMatArray").def(nb::init<Mats>());

    nb::class_<Layer>(module, "Layer")
        .def(nb::init<>())
        .def("load_param", &Layer::load_param)
        .def("load_model", &Layer::load_model)
        .def("create_pipeline", &Layer::create_pipeline)
        .def("destroy_pipeline", &Layer::destroy_pipeline)
        .def("forward", nb::overload_cast<const Mat&, Mat&, const Option&>(&Layer::forward, nb::const_))
        .def("forward",
             [](const Layer& self, const Mats& inputs, nb::list outputs, const Option& opt) {
                 Mats results(outputs.size());
                 const int status = self.forward(inputs, results, opt);
                 outputs.clear();
                 outputs.extend(nb::cast(results));
                 return status;
             })
        .def("forward_inplace", nb::overload_cast<Mat&, const Option&>(&Layer::forward_inplace, nb::const_))
        .def_rw("one_blob_only", &Layer::one_blob_only)
        .def_rw("support_inplace", &Layer::support_inplace)
        .def_rw("support_packing", &Layer::support_packing)
        .def_ro("typeindex", &Layer::typeindex)
        .def_ro("type", &Layer::type)
        .def_ro("name", &Layer::name)
        .def_ro("bottoms", &Layer::bottoms)
        .def_ro("tops", &Layer::tops);
    module.def("layer_to_index", ncnn::layer_to_index);
    module.def("create_layer", nb::overload_cast<const char*>(ncnn::create_layer));
    module.def("create_layer", nb::overload_cast<int>(ncnn::create_layer));
}

}  // namespace tessera::python
