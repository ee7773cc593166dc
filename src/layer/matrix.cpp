#include "layer/factories.h"
#include "layer/weights.h"

namespace tessera::layers {
namespace {

class InnerProduct final : public Layer {
public:
    explicit InnerProduct(const LayerDeclaration& layer) : filters_(describe(layer.params)), activation_(layer.params) {
        check_counts(layer, 1);
    }

    void load_weights(WeightReader& weights) override { filters_.load(weights); }

    Outputs expand(Builder& builder, Inputs inputs) const override {
        const Filters::Description& filters = filters_.description();
        Value x = filters_.before(builder, inputs[0]);
        const bool has_rows = x.rank() == 3 && x.shape[2] == filters.depth;
        if (!has_rows) x = flatten(builder, x);
        require(x.shape.back() == filters.depth, "expected ", filters.depth, " values, found shape ", inputs[0].shape);
        Value weights = builder.constant(filters_.weights());
        if (has_rows) weights = insert_axis(builder, weights, 0);
        return {filters_.after(builder, builder.matmul(x, transpose(builder, weights)), x.rank() - 1, activation_)};
    }

private:
    static Filters::Description describe(const Params& params) {
        const int outputs = positive(params, 0);
        return {outputs, exact_quotient(positive(params, 2), outputs, "the number of weights"), flag(params, 1),
                flag(params, 8) ? outputs : 0};
    }

    Filters filters_;
    FusedActivation activation_;
};

/// alpha * (A B + beta * C), where each matrix is a weight or an input.
class Gemm final : public Layer {
public:
    explicit Gemm(const LayerDeclaration& layer) {
        const Params& params = layer.params;
        alpha_ = params.get_float(0, 1);
        beta_ = params.get_float(1, 1);
        transpose_a_ = flag(params, 2);
        transpose_b_ = flag(params, 3);
        constant_a_ = flag(params, 4);
        constant_b_ = flag(params, 5);
        rows_as_channels_ = flag(params, 11);
        transpose_output_ = flag(params, 14);
        format_ = WeightFormat::from_code(params.get_int(18));
        require(format_.block_bits == 0 || (!constant_a_ && constant_b_ && transpose_b_),
                "weight blocks need an input A and a constant, transposed B");

        const bool constant_c = flag(params, 6);
        const int c_form = constant_c ? int_in(params, 10, 0, {-1, 4}) : -1;
        const bool c_has_rows = c_form >= 1 && c_form <= 3;
        const bool c_has_columns = c_form >= 3;
        if (constant_a_ || c_has_rows) m_ = positive(params, 7);
        if (constant_b_ || c_has_columns) n_ = positive(params, 8);
        if (constant_a_ || constant_b_) k_ = positive(params, 9);
        if (c_form >= 0) c_shape_ = {1, c_has_rows ? m_ : 1, c_has_columns ? n_ : 1};

        const int matrices = (constant_a_ ? 0 : 1) + (constant_b_ ? 0 : 1);
        check_counts(layer, {matrices, constant_c ? matrices : matrices + 1});
    }

    void load_weights(WeightReader& weights) override {
        if (constant_a_) a_.read(weights, m_, k_, format_, transpose_a_);
        if (constant_b_) b_.read(weights, n_, k_, format_, !transpose_b_);
        if (!c_shape_.empty()) c_ = weights.tagged(c_shape_, Role::Offset);
        if (constant_a_) a_.read_scales(weights, m_);
        if (constant_b_) b_.read_scales(weights, 1);
        if (constant_b_) b_.read_input_scales(weights);
    }

    Outputs expand(Builder& builder, Inputs inputs) const override {
        auto next = inputs.begin();
        const Factor a = constant_a_ ? a_.factor(builder, 3)
                                     : by_rows(builder, matrix(builder, *next++, transpose_a_), format_.int8);
        Value y = constant_b_ ? b_.apply(builder, a)
                              : multiply(builder, a,
                                         by_matrices(builder, matrix(builder, *next++, transpose_b_), format_.int8));
        if (!c_.empty()) y = add_c(builder, y, builder.constant(c_));
        if (next != inputs.end()) y = add_c(builder, y, *next);
        y = affine(builder, y, alpha_);
        if (transpose_output_) y = transpose(builder, y);
        return {rows_as_channels_ ? insert_axis(builder, y, 2) : y};
    }

private:
    /// A blob with channels has one row in each.
    static Value matrix(Builder& builder, const Value& x, bool transposed) {
        const Extents extents(x.shape);
        require(x.rank() <= 3 || extents.d * extents.h == 1, "expected a matrix, found shape ", x.shape);
        const Value rows = builder.reshape(x, {extents.n, extents.c * extents.h, extents.w});
        return transposed ? transpose(builder, rows) : rows;
    }

    Value add_c(Builder& builder, const Value& product, const Value& given) const {
        const Value c = matrix(builder, given, given.rank() == 2 && given.shape[1] != product.shape[2]);
        for (const int axis : {1, 2}) {
            require(c.shape[axis] == 1 || c.shape[axis] == product.shape[axis], "C of shape ", given.shape,
                    " does not fit the product ", product.shape);
        }
        return beta_ == 1 ? builder.map(Op::add, {product, c}) : builder.map(Op::fma, {c, beta_, product});
    }

    float alpha_, beta_;
    bool transpose_a_, transpose_b_, constant_a_, constant_b_, rows_as_channels_, transpose_output_;
    int m_ = 0, n_ = 0, k_ = 0;
    WeightFormat format_;
    Dims c_shape_;
    WeightMatrix a_, b_;
    Tensor c_;
};

}  // namespace

LayerPtr make_inner_product(const LayerDeclaration& layer) { return std::make_unique<InnerProduct>(layer); }
LayerPtr make_gemm(const LayerDeclaration& layer) { return std::make_unique<Gemm>(layer); }

/// NumPy's rules: a vector is a row on the left and a column on the right, and leading axes broadcast.
LayerPtr make_matmul(const LayerDeclaration& layer) {
    check_counts(layer, 2);
    return layer_from([transpose_b = flag(layer.params, 0)](Builder& builder, Inputs inputs) {
        const bool a_is_vector = inputs[0].rank() == 2;
        const bool b_is_vector = inputs[1].rank() == 2;
        const int rank = std::max({inputs[0].rank(), inputs[1].rank(), 3});
        const auto widen = [&](Value x) {
            while (x.rank() < rank) x = insert_axis(builder, x, 1);
            return x;
        };
        const Value a = widen(inputs[0]);
        const Value b = widen(inputs[1]);
        const Value product = builder.matmul(a, transpose_b || b_is_vector ? transpose(builder, b) : b);
        return Outputs{
            drop_axes(builder, product, (a_is_vector ? 1U << (rank - 2) : 0) | (b_is_vector ? 1U << (rank - 1) : 0))};
    });
}

}  // namespace tessera::layers
