#pragma once

#include "blob.h"
#include "errors.h"
#include "gpu.h"
#include "layer.h"
#include "mat.h"
#include "option.h"

namespace ncnn {

class DataReader;
class Extractor;

/// A model. Set `opt`, call `load_param` and `load_model`, then run it through any number of Extractors, on any
/// threads. Functions return 0 or an `ErrorCode`, and `get_last_error` says why.
class NCNN_EXPORT Net {
public:
    Net();
    Net(const Net&) = delete;
    Net& operator=(const Net&) = delete;
    virtual ~Net();

    Option opt;

    /// Which GPU `opt.use_vulkan_compute` means.
    void set_vulkan_device(int device_index);
    void set_vulkan_device(const VulkanDevice* device);
    /// Null if none was chosen or asked for.
    const VulkanDevice* vulkan_device() const;

    /// Adds a layer type, or replaces a built-in one, for later loads. Without `destroyer`, layers are deleted.
    int register_custom_layer(const char* type, layer_creator_func creator, layer_destroyer_func destroyer = nullptr,
                              void* userdata = nullptr);
    /// For binary files: `index` is a `LayerType`, or `LayerType::CustomBit` plus a number.
    int register_custom_layer(int index, layer_creator_func creator, layer_destroyer_func destroyer = nullptr,
                              void* userdata = nullptr);
    /// The number of a registered type that is not built in, or -1.
    virtual int custom_layer_to_index(const char* type);

    // The graph, as text. Each of these drops the model that was loaded before.
    int load_param(const char* path);
    int load_param(FILE* file);
    int load_param(const DataReader& reader);
    int load_param_mem(const char* text);

    // The graph, in binary.
    int load_param_bin(const char* path);
    int load_param_bin(FILE* file);
    int load_param_bin(const DataReader& reader);
    /// Returns the bytes read, or 0 on failure.
    size_t load_param(const unsigned char* bytes);

    // The weights.
    int load_model(const char* path);
    int load_model(FILE* file);
    int load_model(const DataReader& reader);
    /// Returns the bytes read, or 0 on failure. Weights may be used in place, so the memory must outlive the Net.
    size_t load_model(const unsigned char* bytes);
    /// The same, but checked against `size`, and with an `ErrorCode`.
    int load_model(const unsigned char* bytes, size_t size);

#ifdef _WIN32
    int load_param(const wchar_t* path);
    int load_param_bin(const wchar_t* path);
    int load_model(const wchar_t* path);
#endif

    /// Drops the model. Extractors that exist keep what they need of it.
    void clear();

    Extractor create_extractor() const;

    /// The outputs of Input layers, and the blobs that no layer reads.
    const std::vector<int>& input_indexes() const;
    const std::vector<int>& output_indexes() const;
    const std::vector<const char*>& input_names() const;
    const std::vector<const char*>& output_names() const;

    const std::vector<Blob>& blobs() const;
    const std::vector<Layer*>& layers() const;
    std::vector<Blob>& mutable_blobs();
    /// Before `load_model`, an app may delete a layer and put one of its own in its place.
    std::vector<Layer*>& mutable_layers();

    /// For the library's own use.
    struct State;
    State& state() const { return *state_; }

protected:
    /// -1 if there is none.
    int find_blob_index_by_name(const char* name) const;
    int find_layer_index_by_name(const char* name) const;

    // What loading calls to make an app's layers. Null for a type that is not registered.
    virtual Layer* create_custom_layer(const char* type);
    virtual Layer* create_custom_layer(int index);
    virtual Layer* create_overwrite_builtin_layer(const char* type);
    virtual Layer* create_overwrite_builtin_layer(int typeindex);

private:
    std::unique_ptr<State> state_;
};

/// One run of a Net, for one thread at a time: feed inputs, then extract any blobs. It can be fed again.
class NCNN_EXPORT Extractor {
public:
    /// A copy has the same inputs.
    Extractor(const Extractor& other);
    Extractor& operator=(const Extractor& other);
    virtual ~Extractor();

    /// Any blob can be fed. The Mat is shared, not copied: it is never changed, and is read by each `extract`.
    int input(const char* blob_name, const Mat& value);
    int input(int blob_index, const Mat& value);

    /// `result` becomes unpacked fp32 in memory of its own, whatever `type` is, or empty on failure.
    int extract(const char* blob_name, Mat& result, int type = 0);
    int extract(int blob_index, Mat& result, int type = 0);

    /// The same for blobs on the GPU, in fp16 or fp32 with any packing. An empty VkMat leaves a fed Mat in place.
    int input(const char* blob_name, const VkMat& value);
    int input(int blob_index, const VkMat& value);

    /// Computes the blob after what `commands` holds, and may submit that. `result` is as from
    /// `VkCompute::record_upload`, and is ready for later commands. A failure also fails `submit_and_wait`.
    int extract(const char* blob_name, VkMat& result, VkCompute& commands);
    int extract(int blob_index, VkMat& result, VkCompute& commands);

    /// Drops the inputs and results.
    void clear();

    // These override `Net::opt`.
    void set_light_mode(bool enable);
    void set_blob_allocator(Allocator* allocator);
    void set_workspace_allocator(Allocator* allocator);
    void set_blob_vkallocator(VkAllocator* allocator);
    void set_workspace_vkallocator(VkAllocator* allocator);
    void set_staging_vkallocator(VkAllocator* allocator);

    /// For the library's own use.
    struct State;
    State& state() const;

private:
    friend class Net;
    explicit Extractor(const Net& net);

    std::unique_ptr<State> state_;  ///< null if there was no memory for it
};

}  // namespace ncnn
