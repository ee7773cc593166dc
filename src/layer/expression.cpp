#include "layer/expression.h"

#include <algorithm>
#include <cmath>

namespace tessera::layers {

/// Numbers are 32-bit integers or floats. Doubles hold either exactly.
struct Expression::Function {
    enum class Result : uint8_t { Integer, Float, LikeOperands };

    std::string_view name;
    int arity;
    Result result;
    double (*apply)(double, double);
};

namespace {

using Function = Expression::Function;
using enum Function::Result;

int to_int(double value) {
    require(value > INT_MIN - 1.0 && value < INT_MAX + 1.0, "an expression gives ", value,
            ", which is no 32-bit integer");
    return static_cast<int>(value);
}

#define TESSERA_UNARY(name, result, body) {name, 1, result, [](double a, double) -> double { return body; }}
#define TESSERA_BINARY(name, result, body) {name, 2, result, [](double a, double b) -> double { return body; }}
#define TESSERA_STANDARD(name, result) TESSERA_UNARY(#name, result, std::name(a))

constexpr Function kFunctions[] = {
    TESSERA_BINARY("+", LikeOperands, a + b),
    TESSERA_BINARY("-", LikeOperands, a - b),
    TESSERA_BINARY("*", LikeOperands, (a * b)),
    TESSERA_BINARY("/", Float, a / b),
    TESSERA_BINARY("//", LikeOperands, a / b),
    TESSERA_BINARY("max", LikeOperands, std::max(a, b)),
    TESSERA_BINARY("min", LikeOperands, std::min(a, b)),
    TESSERA_BINARY("pow", Float, std::pow(a, b)),
    TESSERA_BINARY("atan2", Float, std::atan2(a, b)),
    TESSERA_BINARY("fmod", Float, std::fmod(a, b)),
    TESSERA_BINARY("remainder", Float, a - std::floor(a / b) * b),
    TESSERA_BINARY("logaddexp", Float, std::log(std::exp(a) + std::exp(b))),
    TESSERA_BINARY("and", Integer, to_int(a) & to_int(b)),
    TESSERA_BINARY("or", Integer, to_int(a) | to_int(b)),
    TESSERA_BINARY("xor", Integer, to_int(a) ^ to_int(b)),
    TESSERA_BINARY("lshift", Integer, std::ldexp(a, to_int(b))),
    TESSERA_BINARY("rshift", Integer, std::floor(std::ldexp(a, to_int(-b)))),
    TESSERA_UNARY("neg", LikeOperands, -a),
    TESSERA_UNARY("sign", LikeOperands, a == 0 ? 0 : std::copysign(1, a)),
    TESSERA_UNARY("square", LikeOperands, (a * a)),
    TESSERA_UNARY("reciprocal", Float, 1 / a),
    TESSERA_UNARY("rsqrt", Float, 1 / std::sqrt(a)),
    TESSERA_STANDARD(abs, LikeOperands),
    TESSERA_STANDARD(trunc, Integer),
    TESSERA_STANDARD(ceil, Integer),
    TESSERA_STANDARD(floor, Integer),
    TESSERA_STANDARD(round, Integer),
    TESSERA_STANDARD(sqrt, Float),
    TESSERA_STANDARD(exp, Float),
    TESSERA_STANDARD(log, Float),
    TESSERA_STANDARD(log10, Float),
    TESSERA_STANDARD(erf, Float),
    TESSERA_STANDARD(sin, Float),
    TESSERA_STANDARD(cos, Float),
    TESSERA_STANDARD(tan, Float),
    TESSERA_STANDARD(asin, Float),
    TESSERA_STANDARD(acos, Float),
    TESSERA_STANDARD(atan, Float),
    TESSERA_STANDARD(sinh, Float),
    TESSERA_STANDARD(cosh, Float),
    TESSERA_STANDARD(tanh, Float),
    TESSERA_STANDARD(asinh, Float),
    TESSERA_STANDARD(acosh, Float),
    TESSERA_STANDARD(atanh, Float),
};

struct Number {
    double value = 0;
    bool is_integer = true;
};

Number call(const Function& function, Number a, Number b) {
    const double exact = function.apply(a.value, b.value);
    if (function.result == Integer || (function.result == LikeOperands && a.is_integer && b.is_integer))
        return {static_cast<double>(to_int(exact)), true};
    const auto rounded = static_cast<float>(exact);
    return {function.name == "//" ? std::floor(rounded) : rounded, false};
}

}  // namespace

Expression::Expression(std::string_view source, int input_count) {
    constexpr std::string_view kSeparators = "(), ";
    for (size_t start = 0; (start = source.find_first_not_of(kSeparators, start)) != source.npos;) {
        const std::string_view word = source.substr(start, source.find_first_of(kSeparators, start) - start);
        tokens_.push_back(parse(word, input_count));
        start += word.size();
    }
    std::ranges::reverse(tokens_);
    int depth = 0;
    for (const Token& token : tokens_) {
        const int operands = token.function ? token.function->arity : 0;
        if (depth < operands) fail(token.function->name, " lacks an operand in ", in_quotes(source));
        depth += 1 - operands;
    }
}

Expression::Token Expression::parse(std::string_view word, int input_count) {
    if (const auto* found = std::ranges::find(kFunctions, word, &Function::name); found != std::end(kFunctions))
        return {found};
    if (const auto number = parse_whole<double>(word)) return {.number = *number};
    static constexpr std::string_view kLetters = "ncdhw";
    static constexpr int64_t Extents::* kExtents[] = {&Extents::n, &Extents::c, &Extents::d, &Extents::h, &Extents::w};
    const size_t letter = kLetters.find(word.back());
    const int input = word[0] - '0';
    require(word.size() == 2 && letter != kLetters.npos && input >= 0 && input <= 9,
            "expected a function, a number or an extent in an expression, found ", in_quotes(word));
    require(input < input_count, "an expression reads ", word, ", but the layer has ", input_count, " inputs");
    return {.extent = kExtents[letter], .input = input};
}

std::vector<int> Expression::evaluate(Inputs inputs) const {
    std::vector<Number> stack;
    const auto pop = [&] {
        const Number top = stack.back();
        stack.pop_back();
        return top;
    };
    for (const Token& token : tokens_) {
        if (token.function) {
            const Number first = pop();
            stack.push_back(call(*token.function, first, token.function->arity == 2 ? pop() : Number{}));
        } else if (token.extent) {
            stack.push_back({static_cast<double>(Extents(inputs[token.input].shape).*token.extent)});
        } else {
            const bool is_integer = token.number == std::trunc(token.number);
            stack.push_back({is_integer ? token.number : static_cast<float>(token.number), is_integer});
        }
    }
    std::vector<int> values;
    while (!stack.empty()) values.push_back(to_int(pop().value));
    return values;
}

}  // namespace tessera::layers
