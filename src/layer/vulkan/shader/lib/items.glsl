// For kernels in which each invocation makes four columns of one row of the result.

// False for the invocations past the end.
bool claim_item(out uint row, out uint col) {
    row = WORKGROUP * THREADS + THREAD;
    if (WORKGROUP >= WORKGROUPS || row >= ITEMS) return false;
    col = 4 * TAKE_DIGIT(row, QUADS);
    return true;
}
