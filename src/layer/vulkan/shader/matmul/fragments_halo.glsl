// The `fragments` loop for a 3x3 window of stride 1 over a patch of an image. The patch and the pixels around it are
// staged once for each chunk of channels, and all nine taps read them from there.

const uint kChannelSteps = TILE_K / (9 * 32);
// Shared memory holds [stage, step of channels, pixel, unit].
const uint kStageUnits = kChannelSteps * HALO_PIXELS * 4;

#define FIRST_CHANNEL_STEP(chunk) ((split * CHUNKS + (chunk)) * kChannelSteps)
// The steps of a chunk run over [tap, step of channels], and the parts take them in turn.
#define TURN(own_step) ((own_step) % kSteps * PARTS_K + PART_K)
#define WEIGHT_STEP(own_step) \
    (TURN(own_step) / kChannelSteps * (CHANNEL_PITCH / 32) + FIRST_CHANNEL_STEP((own_step) / kSteps) + TURN(own_step) % kChannelSteps)

#include "matmul/spill.glsl"

#include "matmul/fragments.glsl"
#include "matmul/delivery.glsl"

const uint kUnits = 4 * kChannelSteps;
const uint kLoads = CEIL_DIV(HALO_PIXELS * kUnits, THREADS);
#define UNIT_OF_LOAD (THREAD % kUnits)
#define PIXEL_OF_LOAD(i) ((THREAD + i * THREADS) / kUnits)

Row rows[kLoads];
uvec4 pending[kLoads];
uint first_taps[kGroups];

void fetch(uint chunk) {
    const uint channel = FIRST_CHANNEL_STEP(min(chunk, CHUNKS - 1)) * 32 + UNIT_OF_LOAD * UNIT;
    const Depth depth = Depth(WHOLE_CHUNKS != 0 || channel < CHANNEL_PITCH, channel, 0, ivec3(0));
    [[unroll]] for (uint i = 0; i < kLoads; i++) pending[i] = x_half_octet(rows[i], depth);
}

void stage_chunk(uint chunk) {
    const uint at = chunk % STAGES * kStageUnits + UNIT_OF_LOAD / 4 * HALO_PIXELS * 4 + UNIT_OF_LOAD % 4;
    [[unroll]] for (uint i = 0; i < kLoads; i++) {
        if (i + 1 < kLoads || PIXEL_OF_LOAD(i) < HALO_PIXELS) tiles[at + 4 * PIXEL_OF_LOAD(i)] = pending[i];
    }
    if (CHUNKS > 2 || chunk + 1 < CHUNKS) fetch(chunk + 1);
}

void add_step(uint chunk, uint own_step, uint slot) {
    const uint tap = TURN(own_step) / kChannelSteps;
    const uint pixel = TURN(own_step) % kChannelSteps * HALO_PIXELS + tap / 3 * HALO_X_VALUE + tap % 3;
    uvec4 x[kGroups];
    [[unroll]] for (uint i = 0; i < kGroups; i++) x[i] = tiles[first_taps[i] + chunk % STAGES * kStageUnits + 4 * pixel];
    add_units(slot, x, true);
}

void multiply_tile() {
    [[unroll]] for (uint i = 0; i < kLoads; i++) {
        uint y = PIXEL_OF_LOAD(i);
        const uint x = TAKE_DIGIT(y, HALO_X);
        const ivec3 point = ivec3(patch_corner + ivec2(x, y), 0) - kPad;
        rows[i] = Row(x_item(patch_item), y < PATCH_Y + 2 ? point : ivec3(-1));
    }
    fetch(0);
    prepare_loop();
    [[unroll]] for (uint i = 0; i < kGroups; i++) {
        const uvec2 point = point_in_patch(ROW_OF(i) + LANE_G);
        first_taps[i] = 4 * (point.y * HALO_X_VALUE + point.x) + LANE_T;
    }
    prepare_results();

    stage_chunk(0);
    // A rehearsal (plan/rehearsals.h) has fewer workgroups than its step, and only needs to run this code once.
    const uint chunks = CHUNKS > 2 && gl_NumWorkGroups.x == 1 && WORKGROUPS > 1 ? 1 : CHUNKS;
    [[dont_unroll]] for (uint chunk = 0; chunk < chunks; chunk++) {
        barrier();
        if (CHUNKS > 1 && STAGES > 1) stage_chunk(chunk + 1);
        [[dont_unroll]] for (uint first = 0; first < kSteps; first += 3) REPEAT(3, add_step(chunk, first + i, i % PREFETCH))
        if (CHUNKS > 1 && STAGES == 1) {
            barrier();
            stage_chunk(chunk + 1);
        }
    }
    deliver_results();
}
