#pragma once

#include <cstdint>
#include <cstdio>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

namespace tessera {

/// Where a model's bytes come from. Readers take no more than the model needs, since other data may follow it.
class ByteSource {
public:
    virtual ~ByteSource() = default;

    /// Returns the bytes read, which are fewer than `size` only at the end.
    virtual size_t read(void* buffer, size_t size) = 0;
    /// Appends text up to and including the next line feed, or until `line` is longer than `limit`.
    virtual void read_line(std::string& line, size_t limit);
    /// Skips `size` bytes and returns their address, if they lie in memory that outlives the model. Else null.
    virtual const void* borrow(size_t /*size*/) { return nullptr; }
    /// Up to `size` of the next bytes, which stay unread. Empty where the source cannot look ahead.
    virtual std::string peek(size_t /*size*/) { return {}; }
    virtual std::optional<uint64_t> remaining() { return std::nullopt; }

    /// What messages call it.
    std::string name;
    /// Whether it holds one model and nothing else, so that leftover bytes mean a mismatch.
    bool is_whole_file = false;
};

class FileSource final : public ByteSource {
public:
    /// Reads on from the current position, and leaves the file open.
    explicit FileSource(std::FILE* file);
    explicit FileSource(const char* path);
#ifdef _WIN32
    explicit FileSource(const wchar_t* path);
#endif

    size_t read(void* buffer, size_t size) override;
    std::string peek(size_t size) override;
    std::optional<uint64_t> remaining() override { return remaining_; }

private:
    void adopt(std::FILE* opened);
    void measure();

    struct Closer {
        void operator()(std::FILE* file) const { std::fclose(file); }
    };
    std::unique_ptr<std::FILE, Closer> owned_;
    std::FILE* file_ = nullptr;
    std::optional<uint64_t> remaining_;  ///< unknown for pipes
};

/// The memory must outlive any weights that are read from it.
class MemorySource final : public ByteSource {
public:
    explicit MemorySource(std::string_view bytes);
    /// Memory of unknown size, which is trusted to hold all that the model asks for.
    explicit MemorySource(const unsigned char* bytes);

    size_t read(void* buffer, size_t size) override;
    const void* borrow(size_t size) override;
    std::string peek(size_t size) override;
    std::optional<uint64_t> remaining() override;
    size_t position() const { return position_; }

private:
    const char* bytes_;
    std::optional<size_t> size_;
    size_t position_ = 0;
};

/// Names what a file that starts with `head` is, if that is one of the things people mistake for a model file.
/// No array of weights starts like any of them.
std::string_view identify_file(std::string_view head);

}  // namespace tessera
