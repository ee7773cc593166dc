#include "gpu/cache.h"

#include <gmock/gmock.h>

#include <fstream>
#include <thread>

#include "api/pipelinecache.h"
#include "core/error.h"
#include "gpu/cache_folder.h"

namespace tessera {
namespace {

namespace fs = std::filesystem;
using testing::Optional;

Digest key(int number) { return digest_of({text(number)}); }

TEST(Digest, SeesWherePartsEnd) { EXPECT_NE(digest_of({"ab", "c"}), digest_of({"a", "bc"})); }

TEST_F(CacheFolder, FollowsTheEnvironment) {
    EXPECT_EQ(default_cache_folder(), folder);
    use("off");
    EXPECT_EQ(default_cache_folder(), "");
    use("");
    EXPECT_EQ(default_cache_folder(), "");
#ifdef __linux__
    unsetenv("TESSERA_CACHE_DIR");
    EXPECT_EQ(default_cache_folder(), fs::path(std::getenv("XDG_CACHE_HOME")) / "tessera");
#endif
}

TEST_F(CacheFolder, EveryDamageIsAMissThatTheNextStoreMends) {
    Cache(folder).store(key(1), "value");
    const fs::path file = files().at(0);
    const std::string whole(std::istreambuf_iterator<char>(std::ifstream(file).rdbuf()), {});
    for (size_t i = 0; i < whole.size(); i++) {
        std::string flipped = whole;
        flipped[i] ^= 1;
        for (const std::string& damaged : {flipped, whole.substr(0, i), whole + "x"}) {
            std::ofstream(file) << damaged;
            EXPECT_EQ(Cache(folder).load(key(1)), std::nullopt);
        }
    }
    Cache(folder).store(key(1), "value");
    EXPECT_THAT(Cache(folder).load(key(1)), Optional(std::string("value")));
}

TEST_F(CacheFolder, OneEntryCannotPassForAnother) {
    Cache(folder).store(key(1), "one");
    Cache(folder).store(key(2), "two");
    fs::copy_file(files().at(0), files().at(1), fs::copy_options::overwrite_existing);
    Cache cache(folder);
    EXPECT_NE(cache.load(key(1)).has_value(), cache.load(key(2)).has_value());
}

TEST_F(CacheFolder, AFolderThatCannotBeMadeLeavesTheMemory) {
    std::ofstream(folder) << "a file is in the way";
    Cache cache(folder / "below");
    cache.store(key(1), "value");
    EXPECT_THAT(cache.load(key(1)), Optional(std::string("value")));
    EXPECT_EQ(Cache(folder / "below").load(key(1)), std::nullopt);
}

TEST_F(CacheFolder, StaysWithinItsLimitAndKeepsWhatIsUsedAndWhatIsNotOurs) {
    constexpr uint64_t limit = 100'000;
    fs::create_directories(folder);
    std::ofstream(folder / "letter.txt") << "keep me";
    Cache cache(folder, limit);
    for (int i = 0; i < 60; i++) {
        // Ages the files, since their clock is coarse.
        for (const fs::path& file : files())
            fs::last_write_time(file, fs::last_write_time(file) - std::chrono::hours(1));
        cache.store(key(i), std::string(5000, 'x'));
        ASSERT_TRUE(Cache(folder, limit).load(key(0)));
        uint64_t total = 0;
        for (const fs::path& file : files()) total += fs::file_size(file);
        ASSERT_LE(total, limit);
    }
    EXPECT_FALSE(Cache(folder).load(key(1)));
    EXPECT_TRUE(Cache(folder).load(key(59)));
    EXPECT_TRUE(fs::exists(folder / "letter.txt"));
}

TEST_F(CacheFolder, ReadersSeeWholeEntriesWhileOthersWrite) {
    Cache(folder).store(key(0), std::string(100'000, 'a'));
    std::vector<std::jthread> users;
    for (const char letter : {'a', 'b', 'c'}) {
        users.emplace_back([&, letter] {
            for (int i = 0; i < 30; i++) {
                Cache(folder).store(key(0), std::string(100'000, letter));
                const std::string found = Cache(folder).load(key(0)).value_or("?");
                EXPECT_TRUE(found == std::string(100'000, found[0]));
            }
        });
    }
    users.clear();
    EXPECT_EQ(files().size(), 1);
}

TEST_F(CacheFolder, ALaterStartWritesNothingNewAndTakesTheStoredModule) {
    const ShaderVariant shader{.file = "nothing", .source = "#version 450\nvoid main() {}\n"};
    test_device()->pipelines({&shader, 1});
    const std::vector<fs::path> first = files();
    EXPECT_EQ(first.size(), 3);  // the module, its group's name, and the group
    // A file that is written anew loses its second name.
    for (const fs::path& file : first) fs::create_hard_link(file, fs::path(file) += ".link");
    close_devices();
    test_device()->pipelines({&shader, 1});
    EXPECT_EQ(test_device()->cache().size(), 3);
    for (const fs::path& file : first) EXPECT_EQ(fs::hard_link_count(file), 2);
}

TEST_F(CacheFolder, NotesLastAndBelongToOneDevice) {
    EXPECT_EQ(test_device()->load_note("verdict"), std::nullopt);
    test_device()->store_note("verdict", "bad");
    test_device()->store_note("verdict", "good");
    close_devices();
    EXPECT_THAT(test_device()->load_note("verdict"), Optional(std::string("good")));
    EXPECT_EQ(test_device("no_fp16")->load_note("verdict"), std::nullopt);
}

TEST_F(CacheFolder, PipelineCacheCarriesEntriesWhereThereIsNoFolder) {
    use("off");
    fs::create_directories(folder);
    const std::string path = (folder / "saved").string();
    const ncnn::PipelineCache cache(ncnn::get_gpu_device());
    test_device()->store_note("tile", "64x64");
    std::vector<unsigned char> block;
    ASSERT_EQ(cache.save_cache(block), 0);
    ASSERT_EQ(cache.save_cache(path.c_str()), 0);
    FILE* const file = std::tmpfile();
    ASSERT_EQ(cache.save_cache(file), 0);
    ASSERT_EQ(std::fseek(file, 0, SEEK_SET), 0);

    const std::array<std::function<int()>, 3> loads{[&] { return cache.load_cache(block); },
                                                    [&] { return cache.load_cache(path.c_str()); },
                                                    [&] { return cache.load_cache(file); }};
    for (const auto& load : loads) {
        close_devices();
        EXPECT_EQ(cache.size(), 0);
        EXPECT_EQ(load(), 0);
        EXPECT_THAT(test_device()->load_note("tile"), Optional(std::string("64x64")));
    }
    std::fclose(file);

    ncnn::PipelineCache(ncnn::get_gpu_device()).clear();
    EXPECT_EQ(cache.load_cache(block.data(), block.size() - 1), -1);
    EXPECT_EQ(cache.load_cache((path + ".absent").c_str()), -1);
    EXPECT_EQ(cache.save_cache((path + "/below").c_str()), -1);
    EXPECT_EQ(cache.size(), 0);
}

}  // namespace
}  // namespace tessera
