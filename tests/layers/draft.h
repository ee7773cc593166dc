#pragma once

#include <functional>
#include <random>
#include <string>
#include <vector>

#include "core/tensor.h"

namespace tessera::test {

/// Random choices that are the same for a seed on every machine.
class Dice {
public:
    explicit Dice(unsigned seed) : engine_(seed) {}

    unsigned seed() { return engine_(); }
    int between(int64_t least, int64_t most) { return static_cast<int>(least + engine_() % (most - least + 1)); }
    int coin() { return between(0, 1); }
    bool one_in(int count) { return between(1, count) == 1; }
    float real(float low, float high) { return low + (high - low) * static_cast<float>(between(0, 9972)) / 9973; }
    template <class T>
    T pick(std::initializer_list<T> items) {
        return items.begin()[between(0, std::ssize(items) - 1)];
    }

private:
    std::mt19937 engine_;
};

/// A layer that is being drawn at random: its parameters and inputs. Shapes here leave out the batch.
class Draft : public Dice {
public:
    struct Input {
        Dims shape;  ///< empty for an input that stays unfed
        float low = -1, high = 1;
        bool is_int32 = false;
        /// Changes each random value, given its row-major position.
        std::function<float(int64_t, float)> adjust;
    };
    /// Thrown by `blob` if the layer cannot follow the one before it.
    struct Unfit {};

    /// `given` is the shape of the first input, if another layer makes it.
    explicit Draft(unsigned seed, const Dims& given = {}) : Dice(seed), given_(given) {}

    /// Adds the first input, with that many axes, and returns its shape.
    Dims blob(int least_dims = 1, int most_dims = 4, float low = -2, float high = 2);
    /// Adds an input of a fixed shape.
    Dims input(const Dims& shape, float low = -1, float high = 1, bool is_int32 = false);
    /// Mostly small and odd, and often a whole number of vectors.
    int extent() { return one_in(3) ? 4 * between(1, 4) : between(1, 11); }
    /// One of ncnn's axis numbers for `axis`.
    int spell(int axis, int dims) { return coin() != 0 ? axis : axis - dims; }
    int divisor_of(int64_t number);

    int set(int id, int64_t value);
    float set_real(int id, float value);
    int set_between(int id, int least, int most) { return set(id, between(least, most)); }
    bool set_coin(int id) { return set(id, coin()) != 0; }
    void set_list(int id, const std::vector<int>& values);
    void set_reals(int id, const std::vector<float>& values);
    void set_text(int id, const std::string& value);

    std::string params;
    std::vector<Input> inputs;
    int outputs = 1;
    /// It rounds to integers on the way, so a difference in the last bit can grow to a whole step.
    bool quantises = false;
    /// Its result jumps with its input, so it cannot follow a layer that rounds.
    bool jumps = false;
    /// It sorts by score, so its inputs need all of fp32's digits to be free of ties, and fp16 may reorder the result.
    bool is_list = false;
    bool takes_batches = true;
    /// Cleared where ncnn's wheel lacks the layer or is wrong. docs/layers.md lists these.
    bool has_oracle = true;

private:
    Dims given_;
};

/// How to draw a layer of one type.
struct Recipe {
    std::string type;
    std::function<void(Draft&)> draw;
};

/// One for each built-in type.
const std::vector<Recipe>& recipes();

}  // namespace tessera::test
