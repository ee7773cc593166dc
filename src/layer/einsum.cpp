#include <algorithm>

#include "layer/factories.h"

namespace tessera::layers {
namespace {

/// A blob with a letter for each axis after the batch. It may have no such axis.
struct Operand {
    Value value;
    std::string letters;

    int axis(char letter) const { return static_cast<int>(letters.find(letter)) + 1; }
    int64_t extent(char letter) const { return value.shape[axis(letter)]; }
};

/// The letters that are in `others`, or with `wanted` false those that are not.
std::string filter(std::string letters, std::string_view others, bool wanted = true) {
    std::erase_if(letters, [&](char letter) { return (others.find(letter) != others.npos) != wanted; });
    return letters;
}

/// Orders the axes as `groups` do, and merges each group into one. Letters that are left out have extent 1.
Value arrange(Builder& builder, const Operand& x, const std::vector<std::string>& groups) {
    Dims order{0};
    Dims shape{x.value.shape[0]};
    for (const std::string& group : groups) {
        shape.push_back(1);
        for (const char letter : group) {
            order.push_back(x.axis(letter));
            shape.back() *= x.extent(letter);
        }
    }
    for (int axis = 1; axis < x.value.rank(); axis++) {
        if (std::ranges::count(order, axis) == 0) order.push_back(axis);
    }
    return builder.reshape(builder.permute(x.value, order), shape);
}

/// Leaves each letter once, by taking the diagonal of the axes that share one.
Operand take_diagonals(Builder& builder, Operand x) {
    for (size_t second = 1; second < x.letters.size(); second++) {
        const size_t first = x.letters.find(x.letters[second]);
        if (first == second) continue;
        const int outer = static_cast<int>(first) + 1;
        const int64_t extent = x.value.shape[outer];
        require(x.value.shape[static_cast<int>(second) + 1] == extent, "shape ", x.value.shape, " does not fit ",
                x.letters);
        x.value = swap_axes(builder, x.value, outer + 1, static_cast<int>(second) + 1);
        std::swap(x.letters[first + 1], x.letters[second]);
        Dims shape = x.value.shape;
        shape.erase(outer);
        shape[outer] *= extent;
        x.value = builder.slice(builder.reshape(x.value, shape), outer, 0, extent, extent + 1);
        x.letters.erase(first, 1);
        return take_diagonals(builder, x);
    }
    return x;
}

/// Sums over the letters that are not in `kept`. Their axes stay, with extent 1.
Operand sum_unless(Builder& builder, Operand x, std::string_view kept) {
    unsigned axes = 0;
    for (const char letter : filter(x.letters, kept, false)) axes |= 1U << x.axis(letter);
    if (axes != 0) x.value = builder.reduce(x.value, {op::Reduce::Kind::Sum, axes});
    return x;
}

/// The product, summed over the letters that are not in `kept`.
Operand contract(Builder& builder, Operand a, Operand b, const std::string& kept) {
    a = sum_unless(builder, a, kept + b.letters);
    b = sum_unless(builder, b, kept + a.letters);
    const std::string shared = filter(a.letters, b.letters);
    for (const char letter : shared) {
        require(a.extent(letter) == b.extent(letter), "index ", std::string(1, letter), " has extents ",
                a.extent(letter), " and ", b.extent(letter));
    }
    const std::string stacked = filter(shared, kept);
    const std::string summed = filter(shared, kept, false);
    const std::string rows = filter(filter(a.letters, shared, false), kept);
    const std::string columns = filter(filter(b.letters, shared, false), kept);
    const Value left = arrange(builder, a, {stacked, rows, summed});
    const Value right = arrange(builder, b, {stacked, summed, columns});
    const Value product = summed.empty() ? builder.map(Op::mul, {left, right}) : builder.matmul(left, right);

    Dims shape{product.shape[0]};
    for (const char letter : stacked + rows) shape.push_back(a.extent(letter));
    for (const char letter : columns) shape.push_back(b.extent(letter));
    return {builder.reshape(product, shape), stacked + rows + columns};
}

struct Equation {
    std::vector<std::string> inputs{1};
    std::string output;
};

/// Without an arrow, every index is summed, as in the trace "ii".
Equation parse(const std::vector<int>& codes) {
    Equation equation;
    bool in_output = false;
    for (const int code : codes) {
        if (code == ',' && !in_output) {
            equation.inputs.emplace_back();
        } else if (code == '-' || code == '>') {
            in_output = true;
        } else {
            require(code >= 'a' && code <= 'z', "parameter 0: expected the letters of an equation, found code ", code);
            (in_output ? equation.output : equation.inputs.back()) += static_cast<char>(code);
        }
    }
    require(in_output || equation.inputs == std::vector<std::string>{"ii"}, "parameter 0: the equation has no ->");
    return equation;
}

}  // namespace

LayerPtr make_einsum(const LayerDeclaration& layer) {
    const Equation equation = parse(layer.params.get_ints(0));
    check_counts(layer, static_cast<int>(equation.inputs.size()));
    // What each step keeps: the letters of the output and of later inputs.
    std::vector<std::string> kept(equation.inputs.size(), equation.output);
    for (size_t i = kept.size() - 1; i > 0; i--) kept[i - 1] = kept[i] + filter(equation.inputs[i], kept[i], false);

    return layer_from([=](Builder& builder, Inputs inputs) {
        Operand result;
        for (size_t i = 0; i < inputs.size(); i++) {
            const std::string& letters = equation.inputs[i];
            require(std::ssize(letters) == inputs[i].rank() - 1, "shape ", inputs[i].shape, " does not fit ",
                    in_quotes(letters));
            const Operand next = take_diagonals(builder, {inputs[i], letters});
            result = i == 0 ? next : contract(builder, result, next, kept[i]);
        }
        require(filter(equation.output, result.letters, false).empty(), "the output has an index that no input has");
        std::vector<std::string> groups;
        for (const char letter : equation.output) groups.emplace_back(1, letter);
        if (groups.empty()) groups.emplace_back();
        return Outputs{arrange(builder, sum_unless(builder, result, equation.output), groups)};
    });
}

}  // namespace tessera::layers
