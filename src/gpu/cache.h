#pragma once

#include <array>
#include <cstdint>
#include <filesystem>
#include <initializer_list>
#include <map>
#include <mutex>
#include <optional>
#include <string>
#include <string_view>

namespace tessera {

/// A 128-bit hash.
using Digest = std::array<char, 16>;

/// Depends on each part, and on where one ends and the next begins.
Digest digest_of(std::initializer_list<std::string_view> parts);

template <class Container>
std::string_view as_chars(const Container& items) {
    return {reinterpret_cast<const char*>(items.data()), items.size() * sizeof(*items.data())};
}

/// TESSERA_CACHE_DIR, or else our part of the platform's cache folder. Empty if there is none, or it is turned off.
std::filesystem::path default_cache_folder();

/// Readers see the old contents or the new, never a part. Returns whether it worked.
bool replace_file(const std::filesystem::path& path, std::string_view contents);

/// Results that are costly to make, kept in memory and in a folder that any number of processes may share. An entry
/// that is damaged, or cannot be read or written, is merely missing. Thread-safe.
class Cache {
public:
    static constexpr uint64_t default_limit = uint64_t{256} << 20;

    /// With an empty `folder`, entries are only kept in memory. Past `limit` bytes, the folder loses those that have
    /// gone unused the longest.
    explicit Cache(std::filesystem::path folder, uint64_t limit = default_limit);

    std::optional<std::string> load(const Digest& key);
    void store(const Digest& key, std::string_view value);

    /// Every entry that was loaded, stored or unpacked, as one block of bytes.
    std::string pack() const;
    /// Adds such a block's entries, in memory. Throws, and adds none, if it is damaged.
    void unpack(std::string_view block);
    size_t size() const;
    /// Forgets what is in memory.
    void clear();

private:
    std::filesystem::path path_of(const Digest& key) const;
    void trim_folder(uint64_t bytes_to_keep) const;

    const std::filesystem::path folder_;
    const uint64_t limit_;
    mutable std::mutex mutex_;
    std::map<Digest, std::string> entries_;
    /// What may still be written before the folder is measured again.
    uint64_t allowance_ = 0;
};

}  // namespace tessera
