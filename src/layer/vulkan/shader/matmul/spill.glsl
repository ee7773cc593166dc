// Sums leave a loop through shared memory, in BANDS bands of rows, since that is where a matrix's elements get known
// places. A band is stored once for each of the PARTS_K slices of K.

const uint kBandRows = BAND_ROWS;
const uint kBandPitch = kQuadsPerRow + 1;
const uint kBandSize = kBandRows * kBandPitch;

// While the loop runs, it holds the staged operands.
shared uvec4 tiles[SHARED_UNITS];
#define SPILLED(at) uintBitsToFloat(tiles[at])

vec4 band_sums(uint quad) {
    const uint at = quad / kQuadsPerRow * kBandPitch + quad % kQuadsPerRow;
    SumQuad sums = sums_of_bits(tiles[at]);
    [[unroll]] for (uint part = 1; part < PARTS_K; part++) sums += sums_of_bits(tiles[part * kBandSize + at]);
    return vec4(sums);
}
