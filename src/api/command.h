#pragma once

#include "gpu.h"
#include "mat.h"

namespace ncnn {

class Pipeline;

/// Commands for one GPU, from one thread at a time. Each waits for those before it. If one cannot be recorded, the rest
/// are dropped and `submit_and_wait` returns the error.
class NCNN_EXPORT VkCompute {
public:
    explicit VkCompute(const VulkanDevice* vkdev);
    VkCompute(const VkCompute&) = delete;
    VkCompute& operator=(const VkCompute&) = delete;
    virtual ~VkCompute();

    // A Mat is read at once, and written by `submit_and_wait`. `to` keeps its memory, even the caller's own, if it has
    // the result's shape and `opt`'s blob allocator.

    /// `to` gets fp16 or fp32 numbers as `opt` says, in packs of 4 where that divides the outermost axis.
    void record_upload(const Mat& from, VkMat& to, const Option& opt);
    /// `to` gets fp32 numbers, packed in the same way with `opt.use_packing_layout`.
    void record_download(const VkMat& from, Mat& to, const Option& opt);

    // These copy bytes as they are.
    void record_clone(const Mat& from, VkMat& to, const Option& opt);
    void record_clone(const VkMat& from, Mat& to, const Option& opt);
    void record_clone(const VkMat& from, VkMat& to, const Option& opt);

    /// Runs at least `dispatcher.w` x `h * d` x `c` invocations. A binding that the shader does not touch may be empty.
    void record_pipeline(const Pipeline* pipeline, const std::vector<VkMat>& bindings,
                         const std::vector<vk_constant_type>& constants, const MatLayout& dispatcher);

    /// Returns 0 or an `ErrorCode`. Either way, new commands can be recorded afterwards.
    int submit_and_wait();
    /// Drops the commands that have not run. Returns 0.
    int reset();

    /// For the library's own use.
    struct State;
    State& state() const { return *state_; }

private:
    std::unique_ptr<State> state_;
};

/// Uploads a layer's weights.
class NCNN_EXPORT VkTransfer {
public:
    explicit VkTransfer(const VulkanDevice* vkdev) : commands_(vkdev) {}
    virtual ~VkTransfer() = default;

    /// Keeps the packing. fp32 numbers become fp16 if `opt` says so, and `flatten` closes the gaps between channels.
    void record_upload(const Mat& from, VkMat& to, const Option& opt, bool flatten = true);
    int submit_and_wait() { return commands_.submit_and_wait(); }
    int reset() { return commands_.reset(); }

private:
    VkCompute commands_;
};

}  // namespace ncnn
