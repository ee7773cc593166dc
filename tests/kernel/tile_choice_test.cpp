#include "kernel/tile_choice.h"

#include <gtest/gtest.h>

#include <random>

#include "core/shape.h"
#include "kernel/familiar_tiles.h"
#include "kernel/known_devices.h"

namespace tessera::test {
namespace {

MatmulProblem product(int64_t m, int64_t n, int64_t k) {
    return {.m = m, .n = n, .k = k, .matrix_units = true, .shuffles = true, .packable = true, .may_split = true};
}

int64_t covered_rows(const Tiling& tiling, int64_t m) {
    if (!tiling.remainder) return round_up(m, tiling.tile.m);
    return m / tiling.tile.m * tiling.tile.m + round_up(m % tiling.tile.m, tiling.remainder->m);
}

class TileChoice : public testing::TestWithParam<KnownDevice> {
protected:
    const Capabilities& device = GetParam().capabilities;
    const TileChooser chooser{device};
};

TEST(IntegerTiles, CannotRunOnceTheirArithmeticIsDropped) {
    Capabilities device;
    device.int8_dot_product = true;
    const Tile tile = integer_tiles_for(Loop::Shared, device, false).at(0);
    EXPECT_TRUE(can_run(tile, device));
    device.int8_dot_product = false;
    EXPECT_FALSE(can_run(tile, device));
    EXPECT_TRUE(can_run(tile.loop, device));
}

TEST_P(TileChoice, FitsTheDeviceAndCoversK) {
    std::minstd_rand random(1);
    const auto size = [&](int bits) { return 1 + static_cast<int64_t>(random() % (2U << random() % bits)); };
    for (int i = 0; i < 2000; i++) {
        MatmulProblem problem = product(size(18), size(13), size(14));
        problem.packable = i % 2 == 0;
        problem.matrix_units = i % 3 != 0;
        const Tile tile = chooser.choose(problem).tile;
        SCOPED_TRACE(text(problem, ": ", tile));
        ASSERT_TRUE(can_run(tile.loop, device));
        ASSERT_TRUE(problem.matrix_units || !uses_matrix_units(tile.loop));
        ASSERT_LE(tile.threads, device.max_workgroup_size);
        ASSERT_LT(16 * tile.shared_units(), device.shared_bytes);
        ASSERT_LT(tile.chunks(problem) * tile.k * (tile.splits - 1), problem.k) << "a split has nothing to do";
        ASSERT_EQ(tile, chooser.choose(problem).tile);
    }
}

TEST_P(TileChoice, UsesMatrixUnitsWhereThereAreAny) {
    const Loop expected = device.fragments == Fragments::Known ? Loop::Fragments
                          : device.khr_shapes.empty()          ? Loop::Shared
                                                               : Loop::Khr;
    EXPECT_EQ(chooser.choose(product(784, 128, 1152)).tile.loop, expected);
}

TEST_P(TileChoice, GrowsTilesWithTheProblem) {
    const auto area = [&](int64_t side) {
        const Tile tile = chooser.choose(product(side, side, 512)).tile;
        return tile.m * tile.n;
    };
    EXPECT_LE(area(32), 32 * 32);
    EXPECT_GE(area(4096), 64 * 64);
}

TEST_P(TileChoice, RoundsUpInsteadOfHuntingForADivisor) {
    const Tile tile = chooser.choose(product(4093, 4091, 1024)).tile;
    EXPECT_GE(tile.m * tile.n, 64 * 64);
}

TEST_P(TileChoice, OneMoreRowDoesNotCostAWholeLargeTile) {
    for (const int64_t n : {2048, 16384}) {
        const Tiling even = chooser.choose(product(128, n, 4096)), odd = chooser.choose(product(129, n, 4096));
        EXPECT_LE(covered_rows(odd, 129), 128 + 64) << text(odd.tile);
        EXPECT_LT(odd.cycles, 1.5 * even.cycles);
    }
}

TEST_P(TileChoice, SplitsKOnlyWhenTilesCannotFillTheDevice) {
    EXPECT_GT(chooser.choose(product(16, 16, 65536)).tile.splits, 1);
    EXPECT_EQ(chooser.choose(product(4096, 4096, 4096)).tile.splits, 1);
    MatmulProblem without_buffers = product(16, 16, 65536);
    without_buffers.may_split = false;
    EXPECT_EQ(chooser.choose(without_buffers).tile.splits, 1);
}

TEST_P(TileChoice, TakesTheVectorLoopForAFewRows) {
    MatmulProblem problem = product(3, 4096, 4096);
    problem.packable = false;
    EXPECT_EQ(chooser.choose(problem).tile.loop, Loop::Vector);
}

TEST_P(TileChoice, NewSizesSettleOnAFewFamiliarTiles) {
    FamiliarTiles familiar;
    const auto tile_for = [&](int64_t rows) { return familiar.choose(product(rows, 240, 240), chooser).tile; };
    std::map<int64_t, Tile> answers{{960, tile_for(960)}, {480, tile_for(480)}};
    EXPECT_EQ(answers[480], chooser.choose(product(480, 240, 240)).tile);
    familiar.end_first_plan();

    std::set<std::string> used;
    std::minstd_rand random(2);
    for (int i = 0; i < 500; i++) {
        const auto rows = static_cast<int64_t>(96 * (1 + random() % 32));
        const Tile tile = tile_for(rows);
        EXPECT_EQ(answers.try_emplace(rows, tile).first->second, tile);
        used.insert(text(tile));
    }
    EXPECT_LE(used.size(), 4U) << testing::PrintToString(used);
}

INSTANTIATE_TEST_SUITE_P(, TileChoice, testing::ValuesIn(known_devices()), testing::PrintToStringParamName());

TEST(ForcedLoop, IsAnErrorWhereTheDeviceCannotRunIt) {
    EXPECT_THROW(TileChooser(rx_7900_xtx(), Loop::Coopmat2), Error);
    EXPECT_THROW(TileChooser({}, Loop::Subgroup), Error);
    EXPECT_EQ(TileChooser(h100(), Loop::Nv).choose(product(1, 64, 64)).tile.loop, Loop::Nv);
}

TEST(Int8Tiles, AreTheChoiceWhereTheyPay) {
    const auto takes_integers = [](const Capabilities& device, int64_t n, bool matrix_units) {
        return TileChooser(device)
            .choose({.m = 50, .n = n, .k = 4096, .matrix_units = matrix_units, .packable = true, .integers = true})
            .tile.integers;
    };
    EXPECT_TRUE(takes_integers(h100(), 4096, true));
    EXPECT_FALSE(takes_integers(h100(), 64, true));
    EXPECT_TRUE(takes_integers(h100(), 64, false));
    EXPECT_FALSE(takes_integers({}, 64, false));
}

}  // namespace
}  // namespace tessera::test
