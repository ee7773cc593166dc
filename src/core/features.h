#pragma once

namespace tessera {

/// What a layer may use: ncnn's `Option`, less whatever the layer's feature mask turns off.
struct Features {
    bool fp16_storage = true;
    bool fp16_arithmetic = true;
    bool cooperative_matrix = true;
    bool subgroup_ops = true;
    bool winograd = true;
    bool threads = true;
    /// Only counts where fp16 is not used, which is more precise in the same memory.
    bool bf16_storage = false;

    friend bool operator==(const Features&, const Features&) = default;
};

}  // namespace tessera
