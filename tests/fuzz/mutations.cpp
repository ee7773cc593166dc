#include "fuzz/mutations.h"

#include <array>
#include <climits>
#include <cstring>

#include "core/text.h"

namespace tessera::test {

std::string with_an_awkward_number(std::string input, std::minstd_rand& random) {
    static constexpr std::array kNumbers{
        0,  1,  2,    3,    4,     5,     7,       8,       16,      33,       101,     233,        400,       -1,
        -2, -3, -233, -234, 46341, 65536, 1 << 24, 1 << 30, INT_MAX, -INT_MAX, INT_MIN, 0x7F800000, 0x7FC00000};
    static constexpr std::array kFloats{"0.5", "-0.0", "1e-40", "1e9", "3e38", "-3e38", "inf", "-inf", "nan"};
    const int number = kNumbers[random() % kNumbers.size()];
    if (input.find('\0') != input.npos) {
        if (input.size() >= sizeof number)
            std::memcpy(&input[input.size() - sizeof number * (1 + random() % (input.size() / sizeof number))], &number,
                        sizeof number);
        return input;
    }
    const std::string spelled = random() % 6 == 0 ? kFloats[random() % kFloats.size()] : text(number);
    const size_t from = random() % (input.size() + 1);
    // Some of the time it is a parameter that the line did not have.
    if (const size_t end = input.find('\n', from); end != input.npos && random() % 3 == 0)
        return input.insert(end, text(" ", random() % 30, "=", spelled));
    const size_t before = input.find_first_of("=,(", from);
    if (before == input.npos) return input;
    return input.replace(before + 1, input.find_first_of(" ,)\n", before + 1) - before - 1, spelled);
}

}  // namespace tessera::test
