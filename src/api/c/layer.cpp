#include "api/c/handles.h"

using namespace tessera::c_api;
using ncnn::Layer;
using ncnn::Mat;
using ncnn::Option;

namespace {

/// A ModelBin that reads through a C one.
class WeightsInC final : public ncnn::ModelBin {
public:
    explicit WeightsInC(ncnn_modelbin_t weights) : weights_(weights) {}

    using ModelBin::load;
    Mat load(int w, int type) const override { return take(weights_->load_1d(weights_, w, type)); }

private:
    ncnn_modelbin_t weights_;
};

std::vector<ncnn_mat_t> handles(const std::vector<Mat>& mats) {
    std::vector<ncnn_mat_t> lent;
    for (const Mat& mat : mats) lent.push_back(handle<ncnn_mat_t>(&mat));
    return lent;
}

std::vector<Mat> objects(const ncnn_mat_t* mats, int count) {
    std::vector<Mat> shared;
    for (int i = 0; i < count; i++) shared.push_back(mat_or_empty(mats[i]));
    return shared;
}

/// A layer whose work is done by the functions in a C structure.
class LayerInC final : public Layer {
public:
    explicit LayerInC(ncnn_layer_t table) : table_(table) {}

    int load_param(const ncnn::ParamDict& params) override {
        return table_->load_param(table_, handle<ncnn_paramdict_t>(&params));
    }
    int load_model(const ncnn::ModelBin& weights) override {
        __ncnn_modelbin_t lent = modelbin_for(weights);
        return table_->load_model(table_, &lent);
    }
    int create_pipeline(const Option& opt) override { return table_->create_pipeline(table_, lend(opt)); }
    int destroy_pipeline(const Option& opt) override { return table_->destroy_pipeline(table_, lend(opt)); }

    using Layer::forward;
    using Layer::forward_inplace;
    int forward(const Mat& input, Mat& output, const Option& opt) const override {
        ncnn_mat_t made = nullptr;
        const int status = table_->forward_1(table_, handle<ncnn_mat_t>(&input), &made, lend(opt));
        output = take(made);
        return status;
    }
    int forward(const std::vector<Mat>& inputs, std::vector<Mat>& outputs, const Option& opt) const override {
        std::vector<ncnn_mat_t> made(outputs.size());
        const int status = table_->forward_n(table_, handles(inputs).data(), static_cast<int>(inputs.size()),
                                             made.data(), static_cast<int>(made.size()), lend(opt));
        std::ranges::transform(made, outputs.begin(), take);
        return status;
    }
    int forward_inplace(Mat& blob, const Option& opt) const override {
        return table_->forward_inplace_1(table_, handle<ncnn_mat_t>(&blob), lend(opt));
    }
    int forward_inplace(std::vector<Mat>& blobs, const Option& opt) const override {
        return table_->forward_inplace_n(table_, handles(blobs).data(), static_cast<int>(blobs.size()), lend(opt));
    }

private:
    static ncnn_option_t lend(const Option& opt) { return handle<ncnn_option_t>(&opt); }

    ncnn_layer_t table_;
};

// The functions that a structure starts with: a built-in layer's own, or else those of the base class, since
// LayerInC's would call them again.
#define INHERITED(self, call) (object(self).as_builtin() ? object(self).call : object(self).Layer::call)

int load_param(ncnn_layer_t self, ncnn_paramdict_t params) { return INHERITED(self, load_param(object(params))); }
int load_model(ncnn_layer_t self, ncnn_modelbin_t weights) { return INHERITED(self, load_model(WeightsInC(weights))); }
int no_pipeline(ncnn_layer_t /*self*/, ncnn_option_t /*options*/) { return 0; }

int forward_1(ncnn_layer_t self, ncnn_mat_t input, ncnn_mat_t* output, ncnn_option_t options) {
    *output = ncnn_mat_create();
    if (!*output) return ncnn::ERROR_NO_MEMORY;
    return INHERITED(self, forward(object(input), object(*output), options_or_default(options)));
}

int forward_n(ncnn_layer_t self, const ncnn_mat_t* inputs, int input_count, ncnn_mat_t* outputs, int output_count,
              ncnn_option_t options) {
    std::fill_n(outputs, output_count, nullptr);
    return tessera::guarded([&] {
        std::vector<Mat> results(output_count);
        const int status = INHERITED(self, forward(objects(inputs, input_count), results, options_or_default(options)));
        for (int i = 0; i < output_count; i++) outputs[i] = new_mat(item_or(results, i, {}));
        tessera::check_status(status, "forward");
    });
}

int forward_inplace_1(ncnn_layer_t self, ncnn_mat_t blob, ncnn_option_t options) {
    return INHERITED(self, forward_inplace(object(blob), options_or_default(options)));
}

int forward_inplace_n(ncnn_layer_t self, ncnn_mat_t* blobs, int count, ncnn_option_t options) {
    return tessera::guarded([&] {
        std::vector<Mat> mats = objects(blobs, count);
        tessera::check_status(INHERITED(self, forward_inplace(mats, options_or_default(options))), "forward_inplace");
        for (int i = 0; i < count; i++) object(blobs[i]) = mats[i];
    });
}

struct LayerHandle : __ncnn_layer_t {
    /// With no `builtin`, it is the app's to fill in.
    explicit LayerHandle(std::unique_ptr<Layer> builtin)
        : __ncnn_layer_t{nullptr,     ::load_param, ::load_model,        no_pipeline,        no_pipeline,
                         ::forward_1, ::forward_n,  ::forward_inplace_1, ::forward_inplace_n},
          layer(builtin ? std::move(builtin) : std::make_unique<LayerInC>(this)) {
        pthis = layer.get();
        layer->userdata = this;
    }

    std::unique_ptr<Layer> layer;
    LayerFactory factory{};
};

void get_shape(const Mat& shape, int* dims, int* w, int* h, int* c) {
    *dims = shape.dims;
    *w = shape.w;
    *h = shape.h;
    *c = shape.c;
}

}  // namespace

Layer* LayerFactory::create(void* factory) {
    const LayerFactory& self = *static_cast<LayerFactory*>(factory);
    auto* made = static_cast<LayerHandle*>(self.creator(self.userdata));
    if (!made) return nullptr;
    made->factory = self;
    return made->layer.get();
}

void LayerFactory::destroy(Layer* layer, void* /*factory*/) {
    auto* made = static_cast<LayerHandle*>(layer->userdata);
    made->factory.destroyer ? made->factory.destroyer(made, made->factory.userdata) : ncnn_layer_destroy(made);
}

ncnn_layer_t ncnn_layer_create() { return make<LayerHandle>(nullptr); }
ncnn_layer_t ncnn_layer_create_by_type(const char* name) {
    return ncnn_layer_create_by_typeindex(ncnn::layer_to_index(name));
}

ncnn_layer_t ncnn_layer_create_by_typeindex(int index) {
    std::unique_ptr<Layer> builtin(ncnn::create_layer(index));
    return builtin ? make<LayerHandle>(std::move(builtin)) : nullptr;
}

void ncnn_layer_destroy(ncnn_layer_t layer) { delete static_cast<LayerHandle*>(layer); }
int ncnn_layer_type_to_index(const char* name) { return ncnn::layer_to_index(name); }

const char* ncnn_layer_get_name(ncnn_layer_t layer) { return object(layer).name.c_str(); }
const char* ncnn_layer_get_type(ncnn_layer_t layer) { return object(layer).type.c_str(); }
int ncnn_layer_get_typeindex(ncnn_layer_t layer) { return object(layer).typeindex; }
int ncnn_layer_get_bottom_count(ncnn_layer_t layer) { return static_cast<int>(object(layer).bottoms.size()); }
int ncnn_layer_get_bottom(ncnn_layer_t layer, int position) { return item_or(object(layer).bottoms, position, -1); }
int ncnn_layer_get_top_count(ncnn_layer_t layer) { return static_cast<int>(object(layer).tops.size()); }
int ncnn_layer_get_top(ncnn_layer_t layer, int position) { return item_or(object(layer).tops, position, -1); }

#define DEFINE(flag)                                                             \
    int ncnn_layer_get_##flag(ncnn_layer_t layer) { return object(layer).flag; } \
    void ncnn_layer_set_##flag(ncnn_layer_t layer, int value) { object(layer).flag = value != 0; }
TESSERA_LAYER_FLAGS(DEFINE)

void ncnn_blob_get_bottom_shape(ncnn_layer_t layer, int position, int* dims, int* w, int* h, int* c) {
    get_shape(item_or(object(layer).bottom_shapes, position, {}), dims, w, h, c);
}

void ncnn_blob_get_top_shape(ncnn_layer_t layer, int position, int* dims, int* w, int* h, int* c) {
    get_shape(item_or(object(layer).top_shapes, position, {}), dims, w, h, c);
}

const char* ncnn_blob_get_name(ncnn_blob_t blob) { return object(blob).name.c_str(); }
int ncnn_blob_get_producer(ncnn_blob_t blob) { return object(blob).producer; }
int ncnn_blob_get_consumer(ncnn_blob_t blob) { return object(blob).consumer; }
void ncnn_blob_get_shape(ncnn_blob_t blob, int* dims, int* w, int* h, int* c) {
    get_shape(object(blob).shape, dims, w, h, c);
}
