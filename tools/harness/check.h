#pragma once

#include "harness/runner.h"

namespace tessera::harness {

/// The blobs to compare with the CPU. Outputs alone would hide errors: softmax and detection layers flatten them, and
/// made-up weights let those of early layers fade. So the inputs of such layers are here too, and of every few layers
/// with weights. Detections are not, since rounding may reorder them.
std::set<int> telling_blobs(const Runner& runner);

/// The CPU's values of some blobs.
struct Reference {
    struct Entry {
        Tensor value;
        /// Errors are divided by this. It is 1, except after a softmax, which multiplies them by the size of its input.
        double gain = 1;
    };
    std::map<int, Entry> entries;

    Reference() = default;
    Reference(Runner& cpu, const std::set<int>& blobs);

    /// The `relative_error`, over the gain.
    double error(int blob, const Tensor& actual) const;
};

struct BlobError {
    int blob = -1;
    double error = 0;
};

/// The largest error among those of `results` that the reference has.
BlobError worst_error(const Reference& reference, const Blobs& results);

/// Runs the reference's blobs and, since asking for inner blobs changes what is fused, also the ordinary plan.
BlobError compare(Runner& gpu, const Reference& reference);

/// Bisects the layers before a `wrong` blob for one whose result is wrong though its inputs are right. Each probe asks
/// for a single blob, so the layers before it stay fused as they normally are.
BlobError first_divergence(Runner& cpu, Runner& gpu, BlobError wrong, double tolerance);

}  // namespace tessera::harness
