#version 450
// Element-wise work and copies: the epilogue alone.

#include "lib/common.glsl"
#include "lib/epilogue.glsl"
#include "lib/items.glsl"

void main() {
    uint row, col;
    if (claim_item(row, col)) finish(row, col, COLS, vec4(0));
}
