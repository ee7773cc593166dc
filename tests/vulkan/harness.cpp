#include "vulkan/harness.h"

#include <gtest/gtest.h>

#include <cmath>

#include "support/device.h"
#include "support/guarded_run.h"
#include "support/tensors.h"

namespace tessera::test {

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

Value Cases::stored(const Dims& shape) {
    if (shape.size() >= 3) return through_memory(*this, fed(shape));
    const Value columns = through_memory(*this, fed({1, shape.back(), volume(shape) / shape.back()}));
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

void Cases::expect_stored(const std::string& name, const Value& result) { expect(name, through_memory(*this, result)); }

ProgramReport Cases::check(const std::function<void(Graph&)>& pass) {
    Graph graph = finish(results_);
    const std::unique_ptr<Backend> cpu = make_cpu_backend(1);
    const std::vector<Tensor> expected = run_program(*cpu->compile(graph), inputs_);
    if (pass) pass(graph);
    const std::shared_ptr<Device> device = test_device(way_.mask);
    const double tolerance = way_.features.fp16_storage && can_store_halves(device->capabilities()) ? 2e-3 : 1e-5;

    VulkanBackend backend(device, way_.settings);
    GuardedRun run(backend, graph, inputs_);
    run.expect_clean();
    EXPECT_FALSE(run.overflowed());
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
