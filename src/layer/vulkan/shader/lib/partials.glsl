// For a team of workgroups that share one result. Each stores its part in PARTIALS, and the last to arrive combines them.

DECLARE_BUFFER(partial_quads, partials, coherent, vec4, 16);
DECLARE_BUFFER(arrival_counts, counters, coherent, uint, 4);
#define PARTIALS BUFFER(partial_quads, partials)

shared uint earlier_arrivals;

// The whole workgroup must call it, once.
bool arrives_last(uint team, uint members) {
    memoryBarrierBuffer();
    barrier();
    if (THREAD == 0) earlier_arrivals = atomicAdd(BUFFER(arrival_counts, counters)[team], 1u);
    barrier();
    if (earlier_arrivals != members - 1) return false;
    memoryBarrierBuffer();
    if (THREAD == 0) BUFFER(arrival_counts, counters)[team] = 0;  // for the next run
    return true;
}
