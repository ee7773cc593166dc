#version 450
// Element-wise work and copies: the epilogue alone. Each invocation takes ITEMS_EACH items, a workgroup's size apart.

#include "lib/common.glsl"
#include "lib/epilogue.glsl"

// In a transposition, invocations take turns between four neighbours in the result and ACROSS neighbours in the source.
uint reordered(uint item) {
#ifdef ACROSS_VALUE
    uint rest = item / 4;
    const uint across = TAKE_DIGIT(rest, ACROSS);
    const uint along = TAKE_DIGIT(rest, ALONG);
    return ((rest * ACROSS_VALUE + across) * ALONG_VALUE + along) * 4 + item % 4;
#else
    return item;
#endif
}

void main() {
    const uint first = WORKGROUP * (THREADS * ITEMS_EACH) + THREAD;
    if (WORKGROUP >= WORKGROUPS || first >= ITEMS) return;
    uint rows[ITEMS_EACH], cols[ITEMS_EACH];
    Sides sides[ITEMS_EACH];
    [[unroll]] for (uint i = 0; i < ITEMS_EACH; i++) {
        rows[i] = reordered(i == 0 ? first : min(first + i * THREADS, ITEMS - 1));
        cols[i] = 4 * TAKE_DIGIT(rows[i], QUADS);
        sides[i] = load_sides(rows[i], cols[i], COLS);
    }
    [[unroll]] for (uint i = 0; i < ITEMS_EACH; i++) {
        if (i == 0 || first + i * THREADS < ITEMS) finish(rows[i], cols[i], COLS, vec4(0), sides[i]);
    }
}
