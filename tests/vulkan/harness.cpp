#include "vulkan/harness.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <cstring>
#include <map>

#include "runtime/vulkan/host_copy.h"
#include "support/device.h"
#include "support/tensors.h"

namespace tessera::test {
namespace {

/// A NaN both as fp32 and as two fp16 values.
constexpr uint32_t kPoison = 0x7fff7fff;
constexpr int kGuardBytes = 256;

/// One plan's run in memory that starts as poison.
class GuardedRun {
public:
    GuardedRun(Device& device, const Executable& executable, std::span<const Tensor> inputs) : plan_(executable.plan) {
        const std::pair<Space, int64_t> sizes[] = {{Space::Arena, plan_.arena_bytes},
                                                   {Space::Input, plan_.input_bytes},
                                                   {Space::Output, plan_.output_bytes},
                                                   {Space::Counters, plan_.counter_bytes}};
        for (const auto& [space, bytes] : sizes) {
            const auto& buffer = buffers_[space] = device.create_buffer(bytes + 4, Memory::Download);
            std::fill_n(reinterpret_cast<uint32_t*>(buffer->mapped()), bytes / 4, kPoison);
        }
        buffers_[Space::Flags] = buffers_[Space::Output];
        for (const Storage& storage : plan_.storages) {
            if (storage.space == Space::Counters || storage.space == Space::Flags)
                std::memset(at(storage), 0, storage.bytes);
            if (storage.space != Space::Input) continue;
            store_as(storage.type, inputs[storage.index], at(storage), dense_strides(inputs[storage.index].shape));
        }
        for (const auto& [space, buffer] : buffers_) buffer->flush();

        const auto commands = device.create_command_list();
        commands->begin();
        executable.encode(*commands, [&](const Storage& storage) {
            return BufferRange{buffers_[storage.space].get(), static_cast<size_t>(storage.offset),
                               static_cast<size_t>(storage.bytes)};
        });
        commands->end();
        commands->submit();
        commands->wait();
        for (const auto& [space, buffer] : buffers_) buffer->invalidate();
    }

    Tensor output(int index) {
        const Dims& shape = plan_.output_shapes[index];
        auto* values = reinterpret_cast<float*>(at(plan_.storages[plan_.output_storages[index]]));
        return {{std::shared_ptr<float>(), values}, shape, dense_strides(shape)};
    }

    void expect_clean() {
        for (const Storage& storage : plan_.storages) {
            if (storage.space == Space::Constant) continue;
            const auto* words = reinterpret_cast<const uint32_t*>(at(storage));
            const auto* guard = words + storage.bytes / 4;
            EXPECT_EQ(std::count(guard, guard + kGuardBytes / 4, kPoison), kGuardBytes / 4) << "a write past a tensor";
            if (storage.space == Space::Counters || storage.space == Space::Flags) {
                EXPECT_EQ(std::count(words, guard, 0U), guard - words) << "a counter or a range flag is left set";
            }
        }
    }

private:
    std::byte* at(const Storage& storage) { return buffers_[storage.space]->mapped() + storage.offset; }

    const Plan& plan_;
    std::map<Space, std::shared_ptr<Buffer>> buffers_;
};

}  // namespace

std::ostream& operator<<(std::ostream& out, const Way& way) { return out << way.name; }

Way default_way() { return {"default"}; }
Way fp32_way() { return {"fp32", kFp32}; }
Way masked_way(const std::string& mask) { return {mask, {}, mask}; }
Way loop_way(Loop loop) { return {std::string(name_of(loop)), {}, {}, {loop}}; }

Way packed_way(int elempack) {
    Way way{text("elempack", elempack)};
    way.settings.plan.forced_elempack = elempack;
    return way;
}

Cases::Cases(const Way& way) : way_(way) { set_origin({"case", way.features}); }

Value Cases::fed(const Tensor& values) {
    inputs_.push_back(values);
    return input(values.shape);
}

Value Cases::fed(const Dims& shape, float low, float high) { return fed(random_tensor(shape, ++seed_, low, high)); }

Value Cases::through_memory(const Value& x) {
    if (x.rank() < 3 || x.rank() > 5)
        return reshape(through_memory(reshape(x, {1, x.shape.back(), volume(x.shape) / x.shape.back()})), x.shape);
    const Dims size(x.shape.begin() + 2, x.shape.end());
    return pool(x, {op::Pool::Kind::Max, op::Windows::filled(size.size(), {})}, size);
}

Value Cases::stored(const Dims& shape) {
    if (shape.size() >= 3) return through_memory(fed(shape));
    const Value columns = through_memory(fed({1, shape.back(), volume(shape) / shape.back()}));
    return reshape(permute(columns, {0, 2, 1}), shape);
}

Value Cases::weights(const Dims& shape) {
    const float bound = std::sqrt(3 * static_cast<float>(shape[0]) / static_cast<float>(volume(shape)));
    return constant(random_tensor(shape, ++seed_, -bound, bound));
}

Value Cases::convolve(const Value& x, int64_t outputs, int size, int stride, int groups, int dilation) {
    op::Convolution operation{{}, groups};
    Dims weight_shape{outputs, x.shape[1] / groups};
    Dims output_size;
    for (int axis = 2; axis < x.rank(); axis++) {
        operation.windows.push_back({size, stride, dilation, (size - 1) * dilation / 2});
        weight_shape.push_back(size);
        output_size.push_back(ceil_div(x.shape[axis], stride));
    }
    Dims bias_shape = Dims::filled(x.rank(), 1);
    bias_shape[1] = outputs;
    const Value sums = convolution(x, weights(weight_shape), operation, output_size);
    const Value biased = map(ElementOp::add, {sums, constant(random_tensor(bias_shape, ++seed_))});
    return map(ElementOp::leaky_relu, {biased, 0.25F});
}

void Cases::expect(const std::string& name, const Value& result) {
    names_.push_back(name);
    results_.push_back(result);
}

void Cases::expect_stored(const std::string& name, const Value& result) { expect(name, through_memory(result)); }

ProgramReport Cases::check() {
    const Graph graph = finish(results_);
    const std::unique_ptr<Backend> cpu = make_cpu_backend(1);
    const std::vector<Tensor> expected = run_program(*cpu->compile(graph), inputs_);
    const std::shared_ptr<Device> device = test_device(way_.mask);
    const double tolerance = way_.features.fp16_storage && can_store_halves(device->capabilities()) ? 2e-3 : 1e-5;

    VulkanBackend backend(device, way_.settings);
    const auto guarded = backend.plan(graph, [](PlanOptions& options) { options.guard_bytes = kGuardBytes; });
    GuardedRun run(*device, guarded->executable, inputs_);
    run.expect_clean();
    const std::unique_ptr<Program> program = backend.compile(graph);
    const std::vector<Tensor> actual = run_program(*program, inputs_);
    for (int i = 0; i < std::ssize(expected); i++) {
        EXPECT_LT(relative_error(run.output(i), expected[i]), tolerance) << names_[i] << ", in poisoned memory";
        EXPECT_TRUE(values(actual[i]) == values(run.output(i))) << names_[i] << " differs between two runs";
    }
    return program->describe();
}

std::vector<Tensor> run_program(Program& program, std::span<const Tensor> inputs) {
    return program.run(inputs, allocate_dense);
}

}  // namespace tessera::test
