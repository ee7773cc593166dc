#pragma once

#include <type_traits>

#include "api/pixel.h"
#include "core/log.h"

namespace ncnn::pixel {

/// Whether the picture can be worked on. Logs why if not.
template <class Byte>
bool usable(const Picture<Byte>& picture) {
    const bool sound = picture.data && picture.w > 0 && picture.h > 0 && picture.channels >= 1 &&
                       picture.channels <= 4 &&
                       std::abs(int64_t{picture.stride}) >= int64_t{picture.w} * picture.channels;
    if (!sound)
        tessera::log_message("not a picture: ", picture.data ? "" : "no data, ", picture.w, " by ", picture.h,
                             " pixels of ", picture.channels, " bytes in rows of ", picture.stride);
    return sound;
}

/// Calls `work` with the channel count as a constant, so that its loops unroll and vectorise.
template <class Work>
void with_channels(int channels, Work work) {
    switch (channels) {
        case 1: return work(std::integral_constant<int, 1>{});
        case 2: return work(std::integral_constant<int, 2>{});
        case 3: return work(std::integral_constant<int, 3>{});
        default: return work(std::integral_constant<int, 4>{});
    }
}

inline unsigned char channel_of(unsigned colour, int channel) { return (colour >> (8 * channel)) & 0xff; }

}  // namespace ncnn::pixel
