#pragma once

#include "harness/workload.h"

namespace tessera::harness {

/// A language model in ncnn's two parts. The decoder's first inputs are the embeddings, the mask, and the rotations'
/// cosines and sines.
struct LanguageModel {
    std::string name;
    Workload decoder, proj_out;
};

/// The pairs NAME_decoder.ncnn.param and NAME_proj_out.ncnn.param in the selected folders, or else the built-in ones.
std::vector<LanguageModel> find_language_models(const Selection& selection);

}  // namespace tessera::harness
