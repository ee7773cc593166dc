// The sums of a depthwise convolution of `x` with `w`, for PIXELS neighbouring outputs along x and four channels.

// A large window still has the loads of one line in flight together.
#if UNROLLED_LINES
#define LINE_LOOP [[unroll]]
#else
#define LINE_LOOP STEP_LOOP
#endif

void depthwise_sums(uint item, ivec3 point, uint col, uint limit, out vec4 sums[PIXELS]) {
    [[unroll]] for (int p = 0; p < PIXELS; p++) sums[p] = vec4(0);
    STEP_LOOP for (int z = 0; z < kWindow.z; z++) {
        STEP_LOOP for (int y = 0; y < kWindow.y; y++) {
#if PIXELS > 1
            // Neighbouring outputs share most of a line of the input.
            const int kSpan = (PIXELS - 1) * kStride.x + (kWindow.x - 1) * kDilation.x + 1;
            vec4 line[kSpan];
            const ivec3 first = point * kStride - kPad + ivec3(0, y, z) * kDilation;
            [[unroll]] for (int i = 0; i < kSpan; i++) line[i] = input_or(0, item, first + ivec3(i, 0, 0), col, limit);
            [[unroll]] for (int x = 0; x < kWindow.x; x++) {
                const vec4 weight = w_load(w_tap(tap_index(ivec3(x, y, z))), col, limit);
                [[unroll]] for (int p = 0; p < PIXELS; p++) sums[p] += line[p * kStride.x + x * kDilation.x] * weight;
            }
#else
            LINE_LOOP for (int x = 0; x < kWindow.x; x++) {
                const ivec3 tap = ivec3(x, y, z);
#if TRANSPOSED
                const ivec3 reach = point + kPad - tap * kDilation;
                const ivec3 nearest = max(reach, 0) / kStride;
                const ivec3 at = nearest * kStride == reach ? nearest : ivec3(-1);
#else
                const ivec3 at = point * kStride - kPad + tap * kDilation;
#endif
                sums[0] += input_or(0, item, at, col, limit) * w_load(w_tap(tap_index(tap)), col, limit);
            }
#endif
        }
    }
}
