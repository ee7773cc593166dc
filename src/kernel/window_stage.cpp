#include "kernel/window_stage.h"

#include <cmath>

#include "core/shape.h"

namespace tessera {

Patches WindowStage::patches(int rows, int halo_room) const {
    Patches best;
    // Blocks much higher than wide only win in narrow images, where the widest block takes all the height it can.
    const int64_t highest =
        std::max(y.outputs_from(std::lround(1.5 * std::sqrt(rows))), y.outputs_from(rows / x.input));
    for (int64_t height = 1; height <= std::max<int64_t>(highest, 1); height++) {
        const int64_t lines = y.inputs_for(height);
        const int64_t width =
            x.outputs_from(halo_room > 0 ? std::min(rows / lines, halo_room / (lines + 2) - 2) : rows / lines);
        if (width == 0) break;
        const int64_t down = ceil_div(y.output, height);
        const int64_t across = ceil_div(x.output, width);
        if (best.count == 0 || down * across < best.count) {
            best = {ceil_div(y.output, down), ceil_div(x.output, across), down * across};
        }
    }
    return best;
}

}  // namespace tessera
