#include <algorithm>

#include "layer/factories.h"
#include "layer/weights.h"

namespace tessera::layers {
namespace {

/// RNN, GRU and LSTM. One product takes the input of all time steps to the gates. The steps are then unrolled, so
/// that each can use the whole device, and both directions run side by side.
class Recurrent final : public Layer {
public:
    enum class Cell : uint8_t { Plain, Gru, Lstm };

    Recurrent(const LayerDeclaration& layer, Cell cell)
        : cell_(cell),
          outputs_(positive(layer.params, 0)),
          hidden_(cell == Cell::Lstm ? positive(layer.params, 3, static_cast<int>(outputs_)) : outputs_),
          gates_(hidden_ * (cell == Cell::Lstm  ? 4
                            : cell == Cell::Gru ? 3
                                                : 1)),
          direction_(int_in(layer.params, 2, 0, {0, 2})),
          directions_(direction_ == kBothWays ? 2 : 1),
          depth_(exact_quotient(positive(layer.params, 1), directions_ * gates_, "the number of weights")),
          int8_(flag(layer.params, 8)),
          returns_states_(layer.output_count > 1) {
        const int with_states = cell == Cell::Lstm ? 3 : 2;
        check_counts(layer, layer.input_count > 1 ? with_states : 1, returns_states_ ? with_states : 1);
    }

    void load_weights(WeightReader& weights) override {
        const int64_t rows = directions_ * gates_;
        input_weights_.read(weights, rows, depth_, {int8_});
        // A GRU has a fourth bias, which the reset gate multiplies.
        const Tensor biases =
            weights.tagged({directions_, cell_ == Cell::Gru ? gates_ + hidden_ : gates_}, Role::Offset);
        bias_ = biases.sliced(1, 0, gates_).dense();
        if (cell_ == Cell::Gru) reset_bias_ = biases.sliced(1, gates_, hidden_);
        state_weights_.read(weights, rows, outputs_, {int8_});
        if (outputs_ != hidden_) projection_.read(weights, directions_ * outputs_, hidden_);
        input_weights_.read_scales(weights, rows);
        state_weights_.read_scales(weights, rows);
    }

    Outputs expand(Builder& builder, Inputs inputs) const override {
        const Value x = with_dims(builder, inputs[0], 2);
        const int64_t length = x.shape[1];
        require(length <= kMaxLength, "a sequence of ", length, " steps is past the limit of ", kMaxLength);
        int64_t batch = 1;
        for (const Value& input : inputs) batch = std::max(batch, input.shape[0]);
        const Value driven =
            with_batch(builder, input_weights_.apply(builder, by_rows(builder, x, int8_), bias_), batch);

        builder.keep_full_precision();
        std::vector<Value> sequences;
        std::vector<Value> last_hidden;
        std::vector<Value> last_cell;
        for (int way = 0; way < directions_; way++) {
            const Value own = builder.slice(driven, 2, way * gates_, gates_);
            State state{initial(builder, inputs, 1, way, outputs_, batch)};
            if (cell_ == Cell::Lstm) state.cell = initial(builder, inputs, 2, way, hidden_, batch);
            std::vector<Value> steps(length);
            for (int64_t i = 0; i < length; i++) {
                const int64_t time = direction_ == kBackwards || way == 1 ? length - 1 - i : i;
                state = step(builder, builder.slice(own, 1, time, 1), state, way);
                steps[time] = state.hidden;
            }
            sequences.push_back(builder.concat(steps, 1));
            last_hidden.push_back(state.hidden);
            last_cell.push_back(state.cell);
        }
        Outputs outputs{builder.concat(sequences, 2)};
        if (returns_states_) outputs.push_back(returned(builder, last_hidden, inputs, 1));
        if (returns_states_ && cell_ == Cell::Lstm) outputs.push_back(returned(builder, last_cell, inputs, 2));
        return outputs;
    }

private:
    static constexpr int kBackwards = 1;
    static constexpr int kBothWays = 2;
    static constexpr int64_t kMaxLength = 1 << 16;

    /// Each is [n, 1, width].
    struct State {
        Value hidden, cell;
    };

    Value initial(Builder& builder, Inputs inputs, int input, int way, int64_t width, int64_t batch) const {
        static const Tensor kZero = tabulate({1, 1, 1}, [](int64_t) { return 0.F; });
        if (inputs.size() == 1) return builder.constant(kZero.broadcast({batch, 1, width}));
        const Value& given = inputs[input];
        require(volume(given.shape) == given.shape[0] * directions_ * width, "expected a state of ", directions_,
                " by ", width, " values, found shape ", given.shape);
        return with_batch(
            builder, builder.slice(builder.reshape(given, {given.shape[0], directions_, width}), 1, way, 1), batch);
    }

    /// A state goes back in the shape in which it came.
    static Value returned(Builder& builder, Inputs ways, Inputs inputs, int input) {
        const Value state = builder.concat(ways, 1);
        if (inputs.size() == 1) return state;
        Dims shape = inputs[input].shape;
        shape[0] = state.shape[0];
        return builder.reshape(state, shape);
    }

    State step(Builder& builder, const Value& driven, const State& state, int way) const {
        const auto part = [&](const Value& gates, int index) {
            return builder.slice(gates, 2, index * hidden_, hidden_);
        };
        const auto sigmoid = [&](const Value& x) { return builder.map(Op::sigmoid, {x}); };
        const auto tanh = [&](const Value& x) { return builder.map(Op::tanh, {x}); };
        const Value fed_back =
            state_weights_.outputs(way * gates_, gates_).apply(builder, by_rows(builder, state.hidden, int8_));

        if (cell_ == Cell::Gru) {
            const auto gate = [&](int i) {
                return sigmoid(builder.map(Op::add, {part(driven, i), part(fed_back, i)}));
            };
            const Value remembered = builder.map(
                Op::add, {part(fed_back, 2), along(builder, reset_bias_.sliced(0, way, 1), state.hidden, 2)});
            const Value fresh = tanh(builder.map(Op::fma, {gate(0), remembered, part(driven, 2)}));
            return {builder.map(Op::fma, {gate(1), builder.map(Op::sub, {state.hidden, fresh}), fresh})};
        }
        const Value gates = builder.map(Op::add, {fed_back, driven});
        if (cell_ == Cell::Plain) return {tanh(gates)};

        enum Gate : uint8_t { kInput, kForget, kOutput, kCandidate };
        const Value added = builder.map(Op::mul, {sigmoid(part(gates, kInput)), tanh(part(gates, kCandidate))});
        const Value cell = builder.map(Op::fma, {sigmoid(part(gates, kForget)), state.cell, added});
        const Value hidden = builder.map(Op::mul, {sigmoid(part(gates, kOutput)), tanh(cell)});
        return {outputs_ == hidden_ ? hidden : projection_.outputs(way * outputs_, outputs_).apply(builder, {hidden}),
                cell};
    }

    Cell cell_;
    int64_t outputs_, hidden_, gates_;
    int direction_, directions_;
    int64_t depth_;
    bool int8_, returns_states_;
    WeightMatrix input_weights_, state_weights_, projection_;
    Tensor bias_, reset_bias_;
};

}  // namespace

LayerPtr make_rnn(const LayerDeclaration& layer) { return std::make_unique<Recurrent>(layer, Recurrent::Cell::Plain); }
LayerPtr make_gru(const LayerDeclaration& layer) { return std::make_unique<Recurrent>(layer, Recurrent::Cell::Gru); }
LayerPtr make_lstm(const LayerDeclaration& layer) { return std::make_unique<Recurrent>(layer, Recurrent::Cell::Lstm); }

}  // namespace tessera::layers
