#version 450
// Three planes of numbers from 0 to 1 to RGBA bytes.

layout(constant_id = 0) const int scale = 1;
layout(constant_id = 1) const int border = 0;
layout(constant_id = 2) const int gives_difference = 0;

layout(binding = 0) readonly buffer Planes { sfp planes[]; };
layout(binding = 1) readonly buffer Small { uint small[]; };
layout(binding = 2) writeonly buffer Large { uint large[]; };
layout(push_constant) uniform Parameters { int w; int h; int cstep; int small_w; } p;

void main() {
    const ivec2 at = ivec2(gl_GlobalInvocationID);
    if (at.x >= p.w || at.y >= p.h) return;
    const int i = at.y * p.w + at.x;
    const ivec2 source = at / scale + border;
    vec3 colour = gives_difference * unpackUnorm4x8(small[source.y * p.small_w + source.x]).rgb;
    for (int c = 0; c < 3; c++) colour[c] += float(buffer_ld1(planes, c * p.cstep + i));
    large[i] = packUnorm4x8(vec4(colour, 1));
}
