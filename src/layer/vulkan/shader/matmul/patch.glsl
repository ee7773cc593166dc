// Makes a tile's rows a patch of an image. If a window goes on to read them (a depthwise convolution or a pool), it is
// the patch that a block of the window's outputs needs, and never leaves the workgroup. Otherwise the block is the
// patch. Sizes are (x, y).

#define IMAGE_SIZE ivec2(IMAGE_X, IMAGE_Y)
#define PATCH_SIZE ivec2(PATCH_X_VALUE, PATCH_Y)
#define USED_SLOTS (PATCH_X_VALUE * PATCH_Y)

#ifndef THEN_PAD
#define THEN_PAD 0
#endif

uint patch_item;
ivec2 first_output;
ivec2 patch_corner;  // the patch lies wholly inside the image

void select_rows(uint tile) {
    const uint x = TAKE_DIGIT(tile, BLOCKS_X);
    const uint y = TAKE_DIGIT(tile, BLOCKS_Y);
    patch_item = tile;
    first_output = ivec2(x * BLOCK_X_VALUE, y * BLOCK_Y);
    patch_corner = clamp(first_output * THEN_STRIDE - THEN_PAD, ivec2(0), IMAGE_SIZE - PATCH_SIZE);
}

uvec2 point_in_patch(uint slot) {
    uint y = min(slot, USED_SLOTS - 1);
    const uint x = TAKE_DIGIT(y, PATCH_X);
    return uvec2(x, y);
}

uint row_in_slot(uint slot) {
    const uvec2 point = patch_corner + point_in_patch(slot);
    return (patch_item * IMAGE_Y + point.y) * IMAGE_X + point.x;
}
