#include "runtime/engine.h"

#include <algorithm>

#include "runtime/vulkan/stream.h"

namespace tessera {
namespace {

constexpr size_t kSchedulesKept = 32;
/// More would slow every new shape down, whose plan then lands in memory that the caches have long dropped.
constexpr size_t kProgramsKept = 32;

/// Each host layer can add a segment, and one run's programs must not push each other out.
size_t program_capacity(const Model& model) {
    size_t capacity = kProgramsKept;
    for (int i = 0; i < model.layer_count(); i++) {
        if (model.layer(i) && model.layer(i)->finishes_on_host()) capacity += 4;
    }
    return capacity;
}

CacheKey key_of(std::span<const int> fed, std::span<const int> wanted) {
    CacheKey key;
    key.reserve(fed.size() + 1 + wanted.size());
    key.assign(fed.begin(), fed.end());
    key.push_back(-1);
    key.insert(key.end(), wanted.begin(), wanted.end());
    return key;
}

/// `shape_of` gives what counts of each input's shape.
template <class ShapeOf = Dims Tensor::*>
CacheKey program_key(const Segment& segment, std::span<const Tensor> slots, ShapeOf shape_of = &Tensor::shape) {
    CacheKey key;
    key.reserve(2 + segment.input_slots.size() * (kMaxRank + 1));
    key.push_back(segment.id);
    for (const int slot : segment.input_slots) {
        const Dims& shape = std::invoke(shape_of, slots[slot]);
        if (!slots[slot].empty()) key.insert(key.end(), shape.begin(), shape.end());
        key.push_back(slots[slot].is_int8 ? -1 : 0);
    }
    return key;
}

/// The same for all the steps of a generation: it has the batch and the rows or heads, but no length.
CacheKey decoder_key(const Segment& segment, std::span<const Tensor> slots, const Stream& stream) {
    CacheKey key = program_key(segment, slots, [](const Tensor& tensor) {
        return Dims(tensor.shape.begin(), tensor.shape.begin() + (tensor.shape.size() > 2 ? 2 : 1));
    });
    key.push_back(reinterpret_cast<intptr_t>(stream.device().get()));
    return key;
}

std::vector<Tensor> make_slots(const Schedule& schedule, std::span<const Tensor> fed) {
    std::vector<Tensor> slots(schedule.slot_count);
    std::ranges::copy(fed, slots.begin());
    return slots;
}

}  // namespace

Engine::Engine(std::shared_ptr<const Model> model, const Features& features, BackendMaker make_backend)
    : model_(std::move(model)),
      features_(features),
      make_backend_(std::move(make_backend)),
      backend_(make_backend_()),
      schedules_(kSchedulesKept),
      habits_(kSchedulesKept),
      programs_(program_capacity(*model_)) {}

std::shared_ptr<const Schedule> Engine::schedule(std::span<const int> fed, std::span<const int> wanted) {
    return schedules_.find_or_make(
        key_of(fed, wanted), [&] { return std::make_shared<const Schedule>(make_schedule(*model_, fed, wanted)); });
}

std::shared_ptr<const Schedule> Engine::habit(std::span<const int> fed, int first) {
    return habits_.find(key_of(fed, {&first, 1}));
}

void Engine::remember(std::span<const int> fed, std::span<const int> asked) {
    std::vector<int> wanted(asked.begin(), asked.end());
    if (const auto known = habit(fed, asked[0]))
        wanted.insert(wanted.end(), known->wanted.begin(), known->wanted.end());
    std::ranges::sort(wanted);
    wanted.erase(std::unique(wanted.begin(), wanted.end()), wanted.end());
    habits_.insert(key_of(fed, asked.first(1)), schedule(fed, wanted));
}

std::shared_ptr<Backend> Engine::backend() {
    const std::scoped_lock lock(backend_mutex_);
    if (!backend_) backend_ = make_backend_();
    return backend_;
}

std::shared_ptr<const CompiledSegment> Engine::compiled(const Segment& segment, std::span<const Tensor> slots,
                                                        const Stream* stream) {
    const CacheKey key = program_key(segment, slots);
    if (auto known = programs_.find(key)) return known;
    const CacheKey loose_key = stream ? decoder_key(segment, slots, *stream) : CacheKey{};
    if (auto known = stream ? programs_.find(loose_key) : nullptr; known && known->continues(slots)) return known;

    auto made = std::make_shared<const CompiledSegment>(*model_, features_, segment, slots, backend(), stream);
    programs_.insert(stream && made->continues(slots) ? loose_key : key, made);
    return made;
}

/// The loss may have been met by another Net, or by an app's own commands.
void Engine::drop_lost_backend() {
    const std::scoped_lock lock(backend_mutex_);
    if (!backend_ || !backend_->is_lost()) return;
    backend_ = nullptr;
    programs_.clear();
}

void Engine::recover_from(const Error& error) {
    if (error.kind() == Error::Kind::DeviceLost) {
        const std::scoped_lock lock(backend_mutex_);
        backend_ = nullptr;
    }
    if (error.kind() != Error::Kind::Invalid) programs_.clear();
}

std::vector<Tensor> Engine::run(const Schedule& schedule, std::span<const Tensor> fed, const ResultAllocator& allocate,
                                Stream* stream) {
    drop_lost_backend();
    std::vector<Tensor> slots = make_slots(schedule, fed);
    try {
        for (const Segment& segment : schedule.segments) {
            compiled(segment, slots, stream)->run(*model_, segment, slots, allocate, stream);
            for (const int slot : segment.spent_slots) slots[slot] = {};
        }
    } catch (const Error& error) {
        recover_from(error);
        throw;
    }
    return slots;
}

std::vector<SegmentReport> Engine::report(const Schedule& schedule, std::span<const Tensor> fed, int repeats) {
    std::vector<Tensor> slots = make_slots(schedule, fed);
    std::vector<SegmentReport> reports;
    for (const Segment& segment : schedule.segments) {
        const auto program = compiled(segment, slots);
        SegmentReport& report = reports.emplace_back(SegmentReport{program->report(slots, repeats)});
        for (const Segment::HostStep& step : segment.host_steps)
            report.host_layers.push_back(model_->record(step.layer).name);
        if (&segment != &schedule.segments.back()) program->run(*model_, segment, slots, Tensor::allocate);
    }
    return reports;
}

}  // namespace tessera
