#version 450
// x + sin(alpha x)^2 / alpha, in place.

layout(constant_id = 0) const float alpha = 1;

layout(binding = 0) buffer Blob { sfp blob[]; };
layout(push_constant) uniform Parameters { int w; int rows; int c; int cstep; } p;

void main() {
    const ivec3 at = ivec3(gl_GlobalInvocationID);
    if (at.x >= p.w || at.y >= p.rows || at.z >= p.c) return;
    const int i = at.z * p.cstep + at.y * p.w + at.x;
    const float x = float(buffer_ld1(blob, i));
    const float wave = sin(alpha * x);
    buffer_st1(blob, i, afp(x + wave * wave / alpha));
}
