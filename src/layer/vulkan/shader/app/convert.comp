#version 450
// Copies a tensor between any two of ncnn's layouts, in fp32 or fp16. Each invocation writes one word, so it needs no
// 16-bit storage. Gaps between channels become zero.

layout(local_size_x = THREADS) in;

layout(binding = 0) readonly buffer Source { uint source[]; };
layout(binding = 1) writeonly buffer Target { uint target[]; };
layout(binding = 2) writeonly buffer Flag { uint overflowed; };

struct Format {
    uint halves;
    uint pack;
    uint channel_step;
    uint batch_step;
};

layout(push_constant) uniform Arguments {
    Format from;
    Format to;
    uint batch;
    uint channels;
    uint pixels;
    uint words;
};

// The fp32 bits of the number that belongs at a position of the target.
uint fetch(uint position) {
    const uint item = position / to.batch_step;
    const uint in_item = position % to.batch_step;
    const uint in_pack = in_item % to.channel_step;
    const uint channel = in_item / to.channel_step * to.pack + in_pack % to.pack;
    const uint pixel = in_pack / to.pack;
    if (item >= batch || channel >= channels || pixel >= pixels) return 0;

    const uint at = item * from.batch_step + channel / from.pack * from.channel_step + pixel * from.pack +
                    channel % from.pack;
    if (from.halves == 0) return source[at];
    return floatBitsToUint(unpackHalf2x16(source[at / 2] >> (at % 2 * 16)).x);
}

bool is_past_half_range(uint bits) {
    const uint magnitude = bits & 0x7fffffffu;
    return magnitude >= floatBitsToUint(65520.0) && magnitude < 0x7f800000u;
}

void main() {
    const uint word = (gl_WorkGroupID.y * gl_NumWorkGroups.x + gl_WorkGroupID.x) * THREADS + gl_LocalInvocationID.x;
    if (word >= words) return;
    if (to.halves == 0) {
        target[word] = fetch(word);
    } else {
        const uvec2 pair = uvec2(fetch(2 * word), fetch(2 * word + 1));
        if (is_past_half_range(pair.x) || is_past_half_range(pair.y)) overflowed = 1;
        target[word] = packHalf2x16(uintBitsToFloat(pair));
    }
}
