#pragma once

#include <random>
#include <string>

namespace tessera::test {

/// Puts a number that code often gets wrong in place of one in `input`: a decimal one in text, else four bytes.
std::string with_an_awkward_number(std::string input, std::minstd_rand& random);

}  // namespace tessera::test
