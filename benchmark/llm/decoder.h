#pragma once

#include "harness/net_loading.h"
#include "models.h"

namespace tessera::harness {

/// Runs a language model through the public API, on any part of one made-up sequence.
class Decoder {
public:
    /// The keys and values of the tokens so far. A GPU keeps them.
    struct Cache {
        std::vector<ncnn::Mat> on_host;
        std::vector<ncnn::VkMat> on_gpu;
    };
    /// What the decoder is fed for some tokens.
    using Inputs = std::array<ncnn::Mat, 4>;

    Decoder(const LanguageModel& model, const Target& target);

    Inputs inputs(int first, int count) const;
    /// Refers to the memory of `prompt`, which starts at the first position.
    static Inputs first_tokens(const Inputs& prompt, int count);
    /// Returns the last token's logits. `cache` holds the tokens before these, and then these too.
    ncnn::Mat step(const Inputs& inputs, Cache& cache) const;
    /// The logits of each of these positions, from one run over the sequence.
    std::map<int, Tensor> logits_at(const std::set<int>& positions) const;

private:
    /// The decoder's output, as a Mat or, with a VkCompute, a VkMat.
    template <class AnyMat, class... Commands>
    AnyMat decode(const Inputs& inputs, std::vector<AnyMat>& cache, Commands&... commands) const;

    ncnn::Net decoder_, last_row_, proj_out_;
    bool on_gpu_;
    int width_ = 0, rotated_pairs_ = 0, output_ = -1;
    std::vector<int> cache_inputs_, cache_outputs_;
};

}  // namespace tessera::harness
