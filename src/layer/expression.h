#pragma once

#include "layer/expansion.h"

namespace tessera::layers {

/// A list of integers worked out from the shapes of a layer's inputs, such as `-1,*(0h,2),+(1c,2)`.
class Expression {
public:
    /// Throws if the text is malformed, or names an input past `input_count`.
    Expression(std::string_view source, int input_count);

    bool empty() const { return tokens_.empty(); }
    std::vector<int> evaluate(Inputs inputs) const;

    struct Function;

private:
    /// A call, an input's extent or a number.
    struct Token {
        const Function* function = nullptr;
        int64_t Extents::* extent = nullptr;
        int input = 0;
        double number = 0;
    };

    static Token parse(std::string_view word, int input_count);

    std::vector<Token> tokens_;  ///< last first, the order in which a stack evaluates them
};

}  // namespace tessera::layers
