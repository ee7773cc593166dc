// Each CPU operation against its definition, written out element by element, over random shapes and memory layouts.
#include <gmock/gmock.h>

#include <cfloat>
#include <cmath>
#include <numeric>
#include <random>

#include "graph/builder.h"
#include "layer/cpu/evaluate.h"
#include "runtime/backend.h"
#include "support/tensors.h"

namespace tessera::test {
namespace {

void for_each_index(const Dims& shape, const std::function<void(const Dims&)>& visit) {
    Dims index = Dims::filled(shape.size(), 0);
    for (int64_t left = volume(shape); left > 0; left--) {
        visit(index);
        for (int axis = shape.size() - 1; axis >= 0 && ++index[axis] == shape[axis]; axis--) index[axis] = 0;
    }
}

/// Axes of extent 1 broadcast.
float& at(const Tensor& x, const Dims& index) {
    float* element = x.data.get();
    for (int axis = 0; axis < index.size(); axis++) element += x.shape[axis] == 1 ? 0 : index[axis] * x.strides[axis];
    return *element;
}

Tensor tabulate(const Dims& shape, const std::function<double(const Dims&)>& value) {
    Tensor result = Tensor::allocate(shape);
    for_each_index(shape, [&](const Dims& index) { at(result, index) = static_cast<float>(value(index)); });
    return result;
}

class CpuOperation : public testing::Test {
protected:
    int draw(int low, int high) { return low + static_cast<int>(engine_() % (high - low + 1)); }

    /// Random values, with the axes in a random order in memory and sometimes a gap or a flip.
    Tensor scrambled(const Dims& shape) {
        Dims order = shape;
        std::iota(order.begin(), order.end(), 0);
        for (int i = order.size() - 1; i > 0; i--) std::swap(order[i], order[draw(0, i)]);
        const int axis = draw(0, shape.size() - 1);
        Dims larger = shape;
        larger[axis] += draw(0, 1);
        const Tensor x = random_tensor(permuted(larger, order), engine_()).permuted(inverse_permutation(order));
        return draw(0, 5) == 0 ? x.sliced(axis, shape[axis] - 1, shape[axis], -1) : x.sliced(axis, 0, shape[axis]);
    }

    Value feed(const Tensor& x) {
        inputs_.push_back(x);
        return builder.input(x.shape);
    }

    Tensor run(const Value& output) {
        const auto backend = make_cpu_backend(draw(1, 3));
        return backend->compile(builder.finish({&output, 1}))
            ->run(std::exchange(inputs_, {}), [](int, const Dims& shape) { return Tensor::allocate(shape); })[0];
    }

    void expect(const Value& output, const std::function<double(const Dims&)>& definition) {
        EXPECT_LT(relative_error(run(output), tabulate(output.shape, definition)), 2e-5) << text(output.shape);
    }

    Builder builder;

private:
    std::mt19937 engine_{1};
    std::vector<Tensor> inputs_;
};

TEST_F(CpuOperation, Convolution) {
    for (int round = 0; round < 300; round++) {
        const bool depthwise = draw(0, 2) == 0;
        op::Convolution convolution{{}, depthwise ? draw(1, 45) : draw(1, 2), draw(0, 2) == 0};
        const int inputs = depthwise ? 1 : draw(1, 9);
        const int outputs = depthwise ? 1 : draw(1, 9);
        Dims shape{draw(1, 2), inputs * convolution.groups};
        Dims kernel{outputs * convolution.groups, inputs};
        Dims size;
        const bool pointwise = draw(0, 4) == 0;
        for (int axis = 0, axes = draw(1, 3); axis < axes; axis++) {
            convolution.windows.push_back(pointwise ? op::Window{}
                                                    : op::Window{draw(1, 3), draw(1, 3), draw(1, 2), draw(0, 2)});
            shape.push_back(draw(1, 18 / axes));
            kernel.push_back(convolution.windows.back().size);
            size.push_back(pointwise ? shape.back() : draw(1, 10 / axes));
        }
        const Tensor x = scrambled(shape);
        const Tensor weights = scrambled(kernel);
        kernel[0] = 1;
        const Value w = draw(0, 1) ? builder.constant(weights) : feed(weights);
        expect(builder.convolution(feed(x), w, convolution, size), [&](const Dims& out) {
            double sum = 0;
            for_each_index(kernel, [&](Dims tap) {
                Dims in = out;
                in[1] = out[1] / outputs * inputs + tap[1];
                for (int axis = 2; axis < in.size(); axis++) {
                    const op::Window& window = convolution.windows[axis - 2];
                    const int64_t shift = tap[axis] * window.dilation - window.pad_before;
                    if (convolution.transposed && (out[axis] - shift) % window.stride != 0) return;
                    in[axis] = convolution.transposed ? (out[axis] - shift) / window.stride
                                                      : out[axis] * window.stride + shift;
                    if (in[axis] < 0 || in[axis] >= shape[axis]) return;
                }
                tap[0] = out[1];
                sum += at(x, in) * at(weights, tap);
            });
            return sum;
        });
    }
}

TEST_F(CpuOperation, Pool) {
    for (int round = 0; round < 200; round++) {
        op::Pool pool{static_cast<op::Pool::Kind>(draw(0, 1))};
        Dims shape{draw(1, 2), draw(1, 40)};
        Dims kernel;
        Dims size;
        for (int axis = 0, axes = draw(1, 3); axis < axes; axis++) {
            pool.windows.push_back({draw(1, 3), draw(1, 2), 1, draw(0, 2)});
            shape.push_back(draw(1, 6));
            pool.counted.push_back({-draw(0, 2), static_cast<int>(shape.back()) + draw(0, 2)});
            kernel.push_back(pool.windows.back().size);
            size.push_back(draw(1, 10 / axes));
        }
        const Tensor x = scrambled(shape);
        expect(builder.pool(feed(x), pool, size), [&](const Dims& out) {
            double sum = 0;
            float most = -FLT_MAX;
            int counted = 0;
            for_each_index(kernel, [&](const Dims& tap) {
                Dims in = out;
                bool inside = true;
                for (int i = 0; i < tap.size(); i++) {
                    in[i + 2] = out[i + 2] * pool.windows[i].stride + tap[i] - pool.windows[i].pad_before;
                    if (in[i + 2] < pool.counted[i].begin || in[i + 2] >= pool.counted[i].end) return;
                    inside &= in[i + 2] >= 0 && in[i + 2] < shape[i + 2];
                }
                counted++;
                if (inside) sum += at(x, in);
                if (inside) most = std::max(most, at(x, in));
            });
            return pool.kind == op::Pool::Kind::Max ? most : sum / std::max(counted, 1);
        });
    }
}

TEST_F(CpuOperation, MatMul) {
    for (int round = 0; round < 200; round++) {
        const int k = draw(0, 3) ? draw(2, 40) : 1;
        const Tensor a = scrambled({draw(0, 1) ? 2 : 1, draw(0, 1) ? 3 : 1, draw(0, 3) ? draw(2, 30) : 1, k});
        const Tensor b = scrambled({draw(0, 1) ? 2 : 1, draw(0, 1) ? 3 : 1, k, draw(0, 3) ? draw(2, 30) : 1});
        const Value left = feed(a);
        expect(builder.matmul(left, draw(0, 1) ? builder.constant(b) : feed(b)), [&](const Dims& i) {
            double sum = 0;
            for (int j = 0; j < k; j++) sum += at(a, {i[0], i[1], i[2], j}) * at(b, {i[0], i[1], j, i[3]});
            return sum;
        });
    }
}

TEST_F(CpuOperation, MapBroadcastsAnyLayout) {
    for (int round = 0; round < 200; round++) {
        const Dims shape{draw(1, 2), draw(1, 40), draw(1, 5), draw(0, 9) ? draw(1, 9) : 300};
        const auto operand = [&] {
            Dims own = shape;
            for (int64_t& extent : own) extent = draw(0, 2) ? extent : 1;
            return scrambled(own);
        };
        const Tensor a = operand();
        const Tensor b = operand();
        const Tensor c = operand();
        expect(builder.map(ElementOp::fma, {feed(a), feed(b), feed(c)}),
               [&](const Dims& i) { return at(a, i) * at(b, i) + at(c, i); });
    }
}

TEST_F(CpuOperation, ReshapeKeepsRowMajorOrder) {
    const std::vector<Dims> shapes{{2, 3, 4, 5}, {6, 20}, {1, 2, 12, 5}, {2, 3, 2, 2, 5, 1}, {120}, {4, 30}, {6, 4, 5}};
    for (int round = 0; round < 300; round++) {
        const Tensor x = scrambled(shapes[draw(0, 6)]);
        EXPECT_EQ(values(run(builder.reshape(feed(x), shapes[draw(0, 6)]))), values(x));
    }
}

TEST_F(CpuOperation, ReduceAndSoftmaxOverAnyAxes) {
    for (int round = 0; round < 100; round++) {
        const Tensor x = scrambled({draw(1, 2), draw(1, 5), draw(1, 4), draw(1, 6)});
        const auto axes = static_cast<unsigned>(draw(0, 15));
        const auto group_of = [&](const Dims& index) {
            Tensor group = x;
            for (int axis = 0; axis < 4; axis++) group = axes >> axis & 1 ? group : group.sliced(axis, index[axis], 1);
            return values(group);
        };
        const auto exp_sum = [&](const Dims& index) {
            double sum = 0;
            for (const float value : group_of(index)) sum += std::exp(value);
            return sum;
        };
        expect(builder.reduce(feed(x), {op::Reduce::Kind::ExpSum, axes}), exp_sum);
        expect(builder.reduce(feed(x), {op::Reduce::Kind::ArgMax, axes}), [&](const Dims& index) {
            const std::vector<float> group = group_of(index);
            return static_cast<double>(std::ranges::max_element(group) - group.begin());
        });
        expect(builder.normalize(feed(x), {op::Normalize::Kind::Softmax, axes}),
               [&](const Dims& index) { return std::exp(at(x, index)) / exp_sum(index); });
    }
}

TEST_F(CpuOperation, AttentionEqualsItsParts) {
    const Tensor q = scrambled({2, 4, 150, 8});
    const Tensor k = scrambled({2, 2, 9, 8});
    const Tensor v = scrambled({2, 2, 9, 5});
    const Tensor mask = scrambled({1, 1, 150, 9});
    const Tensor whole = run(builder.attention(feed(q), feed(k), feed(v), feed(mask), 0.3F));

    const auto grouped = [&](const Tensor& x, int64_t groups) {
        return builder.reshape(feed(x), {x.shape[0], groups, x.shape[1] / groups, x.shape[2], x.shape[3]});
    };
    Value scores = builder.matmul(grouped(q, 2), builder.permute(grouped(k, 2), {0, 1, 2, 4, 3}));
    scores = builder.normalize(builder.map(ElementOp::fma, {scores, 0.3F, grouped(mask, 1)}),
                               {op::Normalize::Kind::Softmax, 16});
    EXPECT_LT(relative_error(whole, run(builder.reshape(builder.matmul(scores, grouped(v, 2)), whole.shape))), 1e-6);
}

TEST_F(CpuOperation, Pad) {
    for (int round = 0; round < 60; round++) {
        const Tensor x = scrambled({draw(3, 4), draw(3, 5), draw(3, 6)});
        const op::Pad pad{static_cast<op::Pad::Kind>(draw(0, 2)), {draw(0, 2), draw(0, 2), draw(0, 2)}, 7};
        expect(builder.pad(feed(x), pad, {draw(0, 2), draw(0, 2), draw(0, 2)}), [&](Dims index) {
            for (int axis = 0; axis < 3; axis++) {
                const int64_t wanted = index[axis] - pad.before[axis];
                const int64_t edge = std::clamp<int64_t>(wanted, 0, x.shape[axis] - 1);
                if (edge != wanted && pad.kind == op::Pad::Kind::Constant) return 7.F;
                index[axis] = pad.kind == op::Pad::Kind::Reflect ? 2 * edge - wanted : edge;
            }
            return at(x, index);
        });
    }
}

TEST_F(CpuOperation, LargeArgumentsStayFinite) {
    const Tensor x = tabulate({1, 16}, [](const Dims& i) { return i[1] % 2 ? 1e30 : -1e30; });
    for (const ElementOp function :
         {ElementOp::swish, ElementOp::mish, ElementOp::softplus, ElementOp::gelu, ElementOp::gelu_tanh})
        expect(builder.map(function, {feed(x)}), [&](const Dims& i) { return std::max(at(x, i), 0.F); });
    expect(builder.map(ElementOp::sigmoid, {feed(x)}), [](const Dims& i) { return i[1] % 2; });
    expect(builder.normalize(feed(x), {op::Normalize::Kind::Softmax, 2}), [](const Dims& i) { return i[1] % 2 / 8.0; });

    const Tensor offset = tabulate({1, 16}, [](const Dims& i) { return 1e6 + i[1] % 2; });
    expect(builder.normalize(feed(offset), {op::Normalize::Kind::Standard, 2}),
           [](const Dims& i) { return i[1] % 2 * 2 - 1; });
}

TEST_F(CpuOperation, AnEpilogueOnAViewLeavesItsInputAlone) {
    using Kind = Epilogue::Operand::Kind;
    const Tensor x = scrambled({3, 5});
    const Tensor side = scrambled({5, 1});
    const std::vector<float> before = values(x);
    Node node{op::Permute{{1, 0}}, {0}, {5, 3}, {{1}}};
    node.epilogue.steps = {{ElementOp::mul, {{{Kind::Result}, {Kind::Side, 0}}}},
                           {ElementOp::fma, {{{Kind::Step, 0}, {Kind::Scalar, 0, 2}, {Kind::Result}}}}};
    const Tensor expected =
        tabulate(node.shape, [&](const Dims& i) { return at(x, {i[1], i[0]}) * (at(side, i) * 2 + 1); });
    EXPECT_LT(relative_error(evaluate_on_cpu(node, std::vector{x, side}), expected), 1e-6);
    EXPECT_EQ(values(x), before);
}

}  // namespace
}  // namespace tessera::test
