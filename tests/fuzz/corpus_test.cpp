// Replays the corpus, and seeded changes to it, through the fuzz targets. It finds most in a sanitizer build.

#include <gtest/gtest.h>

#include <algorithm>

#include "api/errors.h"
#include "fuzz/mutations.h"
#include "fuzz/targets.h"
#include "layer/layer.h"

namespace tessera::test {
namespace {

using Corpus = testing::TestWithParam<size_t>;
INSTANTIATE_TEST_SUITE_P(, Corpus, testing::Range<size_t>(0, fuzz_targets().size()),
                         [](const auto& info) { return std::string(fuzz_targets()[info.param].name); });

TEST_P(Corpus, IsAccepted) {
    const FuzzTarget& target = fuzz_targets()[GetParam()];
    ASSERT_FALSE(target.seeds().empty());
    for (const std::string& seed : target.seeds())
        EXPECT_TRUE(target.run(seed)) << ncnn::get_last_error() << "\n" << seed;
}

TEST(TextCorpus, HasEveryLayerType) {
    std::string all;
    for (const std::string& seed : std::ranges::find(fuzz_targets(), "param", &FuzzTarget::name)->seeds()) all += seed;
    for (const LayerType& type : layer_types()) EXPECT_NE(all.find(text("\n", type.name, " ")), all.npos) << type.name;
}

TEST_P(Corpus, DamagedCopiesAreRunOrRefused) {
    constexpr int kCopies = 100;
    const FuzzTarget& target = fuzz_targets()[GetParam()];
    std::minstd_rand random(1);
    int refused = 0;
    for (const std::string& seed : target.seeds()) {
        refused += !target.run(seed.substr(0, random() % seed.size()));
        for (int copy = 0; copy < kCopies; copy++) {
            std::string damaged = seed;
            for (int change = 0; change <= copy % 3; change++) damaged = with_an_awkward_number(damaged, random);
            refused += !target.run(damaged);
        }
    }
    EXPECT_GT(refused, 0);
}

}  // namespace
}  // namespace tessera::test
