// For a convolution whose pixels only feed a window: a depthwise convolution or a pool. A tile's rows are then the
// patch of pixels that a block of the window's outputs needs, and they never leave the workgroup. Sizes are (x, y).

#define IMAGE_SIZE ivec2(IMAGE_X, IMAGE_Y)
#define PATCH_SIZE ivec2(PATCH_X_VALUE, PATCH_Y)
#define PATCH_PIXELS (PATCH_X_VALUE * PATCH_Y)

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

uint row_in_slot(uint slot) {
    uint y = min(slot, PATCH_PIXELS - 1);
    const uint x = TAKE_DIGIT(y, PATCH_X);
    return (patch_item * IMAGE_Y + patch_corner.y + y) * IMAGE_X + patch_corner.x + x;
}
