#include "runtime/vulkan/decoder_program.h"

#include "graph/attend_in_place.h"
#include "layer/vulkan/row_attention.h"
#include "runtime/vulkan/stream_cache.h"
#include "runtime/vulkan/streamed_program.h"

namespace tessera {
namespace {

Tensor with_rows(Tensor cache, int64_t rows) {
    cache.shape[2] = rows;
    return cache;
}

/// The added columns are zeros.
Tensor widened(const Tensor& mask, int64_t columns) {
    Dims shape = mask.shape;
    shape.back() = columns;
    const Tensor wide = Tensor::allocate(shape);
    std::fill_n(wide.data.get(), wide.size(), 0.F);
    copy(mask, wide.sliced(shape.size() - 1, 0, mask.shape.back()));
    return wide;
}

class DecoderProgram final : public Program {
public:
    DecoderProgram(VulkanBackend& backend, DecoderGraph decoder) : backend_(backend), decoder_(std::move(decoder)) {
        for (const NodeId id : decoder_.graph.inputs) shapes_.push_back(decoder_.graph[id].shape);
        shapes_.pop_back();
    }

    bool continues(std::span<const Tensor> inputs) const override {
        if (inputs.size() != shapes_.size() || inputs[decoder_.caches[0].input].shape.size() != 4) return false;
        const int64_t length = length_of(inputs);
        std::vector<Dims> shapes = shapes_;
        for (const DecoderGraph::Cache& cache : decoder_.caches) shapes[cache.input][2] = length;
        for (const int mask : decoder_.masks) shapes[mask].back() = length + decoder_.tokens;
        return std::ranges::equal(shapes, inputs, {}, {}, &Tensor::shape);
    }

    std::vector<Tensor> run_in(Stream& stream, std::span<const Tensor> given,
                               const OutputAllocator& allocate) override {
        const int64_t length = length_of(given), total = length + decoder_.tokens;
        require(total <= kLongestCache, "a KV cache is past the limit of ", kLongestCache, " tokens");
        std::vector<Tensor> inputs(given.begin(), given.end());
        int64_t room = kLongestCache;
        for (const DecoderGraph::Cache& cache : decoder_.caches) {
            Tensor& past = inputs[cache.input];
            if (!past.resident) past = stream.to_dense(past);
            past = extend_cache(stream, past, with_rows(past, total).shape);
            room = std::min(room, past.resident->channel_step / past.shape[3]);
        }
        for (const DecoderGraph::Cache& cache : decoder_.caches) inputs[cache.input].shape[2] = room;
        for (const int index : decoder_.masks) {
            Tensor& mask = inputs[index];
            mask = widened(mask.resident ? stream.to_host(mask) : mask, room);
        }
        *inputs.emplace_back(Tensor::allocate({1, 1})).data = static_cast<float>(length);

        const std::shared_ptr<StreamedProgram> program = programs_.find_or_make(
            {room}, [&] { return std::make_shared<StreamedProgram>(backend_, decoder_.with_room(room)); });
        std::vector<Tensor> outputs = program->run(stream, inputs, allocate);
        for (const DecoderGraph::Cache& cache : decoder_.caches) outputs[cache.output].shape[2] = total;
        return outputs;
    }

    std::vector<Tensor> run(std::span<const Tensor> /*inputs*/, const OutputAllocator& /*allocate*/) override {
        refuse();
    }
    ProgramReport describe() override { refuse(); }
    ProgramReport profile(std::span<const Tensor> /*inputs*/, int /*repeats*/) override { refuse(); }

private:
    /// Its length reaches the shaders as a float.
    static constexpr int64_t kLongestCache = 1 << 24;
    static constexpr size_t kRoomsKept = 8;

    [[noreturn]] static void refuse() { fail("a decoder only runs in a stream"); }
    int64_t length_of(std::span<const Tensor> inputs) const { return inputs[decoder_.caches[0].input].shape[2]; }

    VulkanBackend& backend_;
    DecoderGraph decoder_;
    std::vector<Dims> shapes_;  ///< of the inputs, for some length
    LruCache<StreamedProgram> programs_{kRoomsKept};
};

}  // namespace

std::unique_ptr<Program> make_decoder_program(VulkanBackend& backend, const Graph& graph,
                                              const std::vector<bool>& has_fixed_shape) {
    std::optional<DecoderGraph> decoder = attend_in_place(graph, has_fixed_shape);
    if (!decoder || !suits_cached_attention(backend.capabilities(), decoder->tokens, decoder->widest_head))
        return nullptr;
    return std::make_unique<DecoderProgram>(backend, std::move(*decoder));
}

}  // namespace tessera
