// The geometry of a window that slides over one to three axes of `x`, as (x, y, z).

const ivec3 kWindow = WINDOW;
const ivec3 kStride = STRIDE;
const ivec3 kDilation = DILATION;
const ivec3 kPad = PAD;

#define INPUT_SIZE uvec3(INPUT_X, INPUT_Y, INPUT_Z)
#define OUTPUT_SIZE uvec3(OUTPUT_X, OUTPUT_Y, OUTPUT_Z)

// Splits an index over (item, z, y, x) of the grid: returns the point, and leaves the batch item in `index`.
ivec3 take_point(inout uint index) {
    const uint x = TAKE_DIGIT(index, GRID_X);
    const uint y = TAKE_DIGIT(index, GRID_Y);
    const uint z = TAKE_DIGIT(index, GRID_Z);
    return ivec3(x, y, z);
}

uint output_row(uint item, ivec3 point) {
    return ((item * OUTPUT_Z + point.z) * OUTPUT_Y + point.y) * OUTPUT_X + point.x;
}

// Splits an index over a box of `size`.
ivec3 point_in(uint index, ivec3 size) {
    const uvec3 extent = uvec3(size);
    return ivec3(index % extent.x, index / extent.x % extent.y, index / (extent.x * extent.y));
}

uint tap_index(ivec3 tap) {
    return (tap.z * kWindow.y + tap.y) * kWindow.x + tap.x;
}

bool inside_input(ivec3 point) {
    return all(lessThan(uvec3(point), INPUT_SIZE));
}

#ifdef x_item
uint input_position(ivec3 point) {
    return x_z(uint(point.z)) + x_y(uint(point.y)) + x_x(uint(point.x));
}

// Loading from a safe place instead of branching keeps all of a window's loads in flight.
vec4 input_or(float padding, uint item, ivec3 point, uint col, uint limit) {
    const bool inside = inside_input(point);
    const vec4 value = x_load(inside ? x_item(item) + input_position(point) : 0, col, limit);
    return inside ? value : vec4(padding);
}
#endif
