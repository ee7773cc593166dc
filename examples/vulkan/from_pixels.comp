#version 450
// RGBA bytes to three planes of numbers from 0 to 1.

layout(binding = 0) readonly buffer Pixels { uint pixels[]; };
layout(binding = 1) writeonly buffer Planes { sfp planes[]; };
layout(push_constant) uniform Parameters { int w; int h; int cstep; } p;

void main() {
    const ivec2 at = ivec2(gl_GlobalInvocationID);
    if (at.x >= p.w || at.y >= p.h) return;
    const int i = at.y * p.w + at.x;
    const vec4 colour = unpackUnorm4x8(pixels[i]);
    for (int c = 0; c < 3; c++) buffer_st1(planes, c * p.cstep + i, afp(colour[c]));
}
