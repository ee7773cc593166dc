#include "gpu/cache.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

#include <algorithm>
#include <bit>
#include <cstdlib>
#include <cstring>
#include <fstream>
#include <random>
#include <utility>
#include <vector>

#include "core/error.h"

namespace tessera {
namespace {

namespace fs = std::filesystem;

/// Only files with this extension are ever deleted, since the folder may be one that holds other things.
constexpr std::string_view extension = ".tessera-cache";
/// A file takes at least a block of the disk.
constexpr uint64_t block_bytes = 4096;
constexpr std::string_view pack_label = "Tessera cache 1";

/// Puts a checksum in front, which also covers `label`, so that one entry cannot pass for another.
std::string seal(std::string_view label, std::string_view value) {
    return text(as_chars(digest_of({label, value})), value);
}

std::optional<std::string_view> unseal(std::string_view label, std::string_view sealed) {
    if (sealed.size() < sizeof(Digest)) return std::nullopt;
    const std::string_view value = sealed.substr(sizeof(Digest));
    return sealed.starts_with(as_chars(digest_of({label, value}))) ? std::optional(value) : std::nullopt;
}

/// Empty unless it is a readable file of at most `limit` bytes.
std::string read_file(const fs::path& path, uint64_t limit) {
    std::error_code error;
    const uintmax_t size = fs::file_size(path, error);
    if (error || size > limit) return {};
    std::string contents(size, '\0');
    if (!std::ifstream(path, std::ios::binary).read(contents.data(), std::ssize(contents))) return {};
    return contents;
}

std::optional<fs::path> path_from_environment(std::string_view name) {
#ifdef _WIN32
    const wchar_t* const value = _wgetenv(fs::path(name).c_str());
#else
    const char* const value = std::getenv(std::string(name).c_str());
#endif
    return value ? std::optional<fs::path>(value) : std::nullopt;
}

}  // namespace

Digest digest_of(std::initializer_list<std::string_view> parts) {
    std::vector<XXH128_hash_t> hashes;
    hashes.reserve(parts.size());
    for (const std::string_view part : parts) hashes.push_back(XXH3_128bits(part.data(), part.size()));
    return std::bit_cast<Digest>(XXH3_128bits(hashes.data(), as_chars(hashes).size()));
}

fs::path default_cache_folder() {
    if (const auto chosen = path_from_environment("TESSERA_CACHE_DIR")) return *chosen == "off" ? fs::path() : *chosen;
    using Place = std::pair<std::string_view, std::string_view>;
#if defined(_WIN32)
    constexpr std::array places{Place{"LOCALAPPDATA", "tessera/cache"}};
#elif defined(__APPLE__)
    constexpr std::array places{Place{"HOME", "Library/Caches/tessera"}};
#else
    constexpr std::array places{Place{"XDG_CACHE_HOME", "tessera"}, Place{"HOME", ".cache/tessera"}};
#endif
    for (const auto& [variable, below] : places) {
        if (const auto base = path_from_environment(variable); base && base->is_absolute()) return *base / below;
    }
    return {};
}

bool replace_file(const fs::path& path, std::string_view contents) {
    // Its extension lets trimming clear away a draft that a crash left behind.
    fs::path draft = path;
    draft += text(".", std::random_device()(), extension);
    std::ofstream file(draft, std::ios::binary);
    file << contents;
    file.close();
    std::error_code error;
    if (file) fs::rename(draft, path, error);
    if (file && !error) return true;
    fs::remove(draft, error);
    return false;
}

Cache::Cache(fs::path folder, uint64_t limit) : folder_(std::move(folder)), limit_(limit) {}

std::optional<std::string> Cache::load(const Digest& key) {
    {
        const std::scoped_lock lock(mutex_);
        if (const auto found = entries_.find(key); found != entries_.end()) return found->second;
    }
    if (folder_.empty()) return std::nullopt;
    const fs::path path = path_of(key);
    const std::string contents = read_file(path, limit_);
    const auto value = unseal(as_chars(key), contents);
    if (!value) return std::nullopt;
    std::error_code ignored;
    fs::last_write_time(path, fs::file_time_type::clock::now(), ignored);
    const std::scoped_lock lock(mutex_);
    return entries_.try_emplace(key, *value).first->second;
}

void Cache::store(const Digest& key, std::string_view value) {
    const std::string contents = seal(as_chars(key), value);
    const uint64_t bytes = std::max<uint64_t>(contents.size(), block_bytes);
    const uint64_t headroom = limit_ / 4;
    {
        const std::scoped_lock lock(mutex_);
        entries_[key] = value;
        if (folder_.empty() || bytes > headroom) return;
        if (bytes > allowance_) {
            trim_folder(limit_ - headroom);
            allowance_ = headroom;
        }
        allowance_ -= bytes;
    }
    std::error_code ignored;
    fs::create_directories(folder_, ignored);
    replace_file(path_of(key), contents);
}

std::string Cache::pack() const {
    const std::scoped_lock lock(mutex_);
    std::string records;
    for (const auto& [key, value] : entries_)
        records += text(as_chars(key), as_chars(std::array{uint64_t{value.size()}}), value);
    return seal(pack_label, records);
}

void Cache::unpack(std::string_view block) {
    constexpr std::string_view refusal = "this is not a whole pipeline cache that Tessera saved";
    const auto sealed = unseal(pack_label, block);
    if (!sealed) fail(refusal);
    std::string_view records = *sealed;
    const auto take = [&](uint64_t bytes) {
        require(bytes <= records.size(), refusal);
        return std::exchange(records, records.substr(bytes)).substr(0, bytes);
    };
    std::map<Digest, std::string> entries;
    while (!records.empty()) {
        Digest key{};
        uint64_t size = 0;
        std::ranges::copy(take(key.size()), key.begin());
        std::memcpy(&size, take(sizeof size).data(), sizeof size);
        entries[key] = take(size);
    }
    const std::scoped_lock lock(mutex_);
    entries_.merge(entries);
}

size_t Cache::size() const {
    const std::scoped_lock lock(mutex_);
    return entries_.size();
}

void Cache::clear() {
    const std::scoped_lock lock(mutex_);
    entries_.clear();
}

fs::path Cache::path_of(const Digest& key) const {
    const auto [low, high] = std::bit_cast<std::array<uint64_t, 2>>(key);
    return folder_ / text(low, "-", high, extension);
}

void Cache::trim_folder(uint64_t bytes_to_keep) const {
    struct File {
        fs::file_time_type used;
        uint64_t bytes;
        fs::path path;
    };
    std::vector<File> files;
    std::error_code error;
    for (fs::directory_iterator entry(folder_, error); !error && entry != fs::end(entry); entry.increment(error)) {
        if (entry->path().extension() != extension) continue;
        std::error_code gone;
        const uint64_t bytes = entry->file_size(gone);
        if (!gone) files.push_back({entry->last_write_time(gone), std::max(bytes, block_bytes), entry->path()});
    }
    std::ranges::sort(files, std::greater(), &File::used);
    uint64_t total = 0;
    for (const File& file : files) {
        total += file.bytes;
        if (total > bytes_to_keep) fs::remove(file.path, error);
    }
}

}  // namespace tessera
