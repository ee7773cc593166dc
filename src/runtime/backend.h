#pragma once

#include <functional>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "graph/graph.h"

namespace tessera {

/// Gives the memory that output number `index` is written to. Only its innermost axis must be contiguous.
using OutputAllocator = std::function<Tensor(int index, const Dims& shape)>;

inline Tensor allocate_dense(int /*index*/, const Dims& shape) { return Tensor::allocate(shape); }

/// One step of a program, for `tessera plan` and `tessera profile`.
struct StepReport {
    std::string layer;
    std::string operation;  ///< with the fused element-wise steps
    std::string kernel;     ///< with its loop and tile
    Dims shape;
    int level = 0;  ///< steps of one level run with no barrier between them
    double flops = 0;
    double bytes = 0;
    double microseconds = 0;  ///< measured; set by `Program::profile` alone
};

struct ProgramReport {
    std::vector<StepReport> steps;
    size_t arena_bytes = 0;
    size_t weight_bytes = 0;
};

class Stream;

/// A graph made ready to run. Any number of threads may run one program at once.
class Program {
public:
    virtual ~Program() = default;

    /// `inputs` have the graph's shapes and any strides. They are only read, and only during the call.
    virtual std::vector<Tensor> run(std::span<const Tensor> inputs, const OutputAllocator& allocate) = 0;
    /// Runs after the stream's commands. Inputs may be resident, and `allocate` suggests a resident tensor for each
    /// output. By default all go through the host.
    virtual std::vector<Tensor> run_in(Stream& stream, std::span<const Tensor> inputs, const OutputAllocator& allocate);

    /// Whether `run_in` also takes these inputs, whose KV caches may be of another length than the graph's.
    virtual bool continues(std::span<const Tensor> /*inputs*/) const { return false; }

    virtual ProgramReport describe() = 0;
    /// Like `describe`, with each step's time over `repeats` runs.
    virtual ProgramReport profile(std::span<const Tensor> inputs, int repeats) = 0;
};

/// Where one Net's graphs run. It holds what they share, such as packed weights, and is thread-safe.
class Backend {
public:
    virtual ~Backend() = default;

    /// The backend must outlive the program.
    virtual std::unique_ptr<Program> compile(Graph graph) = 0;
    /// A program for streams like this one that serves KV caches of every length, or null if the graph has none that it
    /// can. `has_fixed_shape` marks the nodes whose shapes the graph may depend on in other ways than through their
    /// readers.
    virtual std::unique_ptr<Program> compile_decoder(const Graph& /*graph*/,
                                                     const std::vector<bool>& /*has_fixed_shape*/,
                                                     const Stream& /*stream*/) {
        return nullptr;
    }
    /// Whether its device is gone, so that a new backend is needed.
    virtual bool is_lost() const { return false; }
};

class Device;

std::unique_ptr<Backend> make_cpu_backend(int threads);
std::unique_ptr<Backend> make_vulkan_backend(std::shared_ptr<Device> device);

}  // namespace tessera
