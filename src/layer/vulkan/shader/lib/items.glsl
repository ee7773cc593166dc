// For kernels in which each invocation makes QUADS_EACH quads of columns in one row of the result.

#define COL_OF_QUAD(first_col, i) (first_col + (i) * 4 * SHARES_VALUE)
#define FOR_OWN_QUADS [[unroll]] for (uint q = 0; q < QUADS_EACH; q++)

// False for the invocations past the end.
bool claim_item(out uint row, out uint first_col) {
    row = WORKGROUP * THREADS + THREAD;
    if (WORKGROUP >= WORKGROUPS || row >= ITEMS) return false;
    first_col = 4 * TAKE_DIGIT(row, SHARES);
    return true;
}

void finish_quads(uint row, uint first_col, vec4 results[QUADS_EACH]) {
    REPEAT(QUADS_EACH, finish(row, COL_OF_QUAD(first_col, i), COLS, results[min(i, QUADS_EACH - 1)]))
}
