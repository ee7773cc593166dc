#include "format/source.h"

#include <algorithm>
#include <cerrno>
#include <cstring>
#include <filesystem>
#include <system_error>

#include "core/error.h"

namespace tessera {
namespace {

using namespace std::string_view_literals;

#ifdef _WIN32
constexpr auto kSeek = _fseeki64;
constexpr auto kTell = _ftelli64;
#else
constexpr auto kSeek = fseeko;
constexpr auto kTell = ftello;
#endif

std::string system_message() { return std::generic_category().message(errno); }

}  // namespace

void ByteSource::read_line(std::string& line, size_t limit) {
    char byte = 0;
    while (byte != '\n' && line.size() <= limit && read(&byte, 1) == 1) line += byte;
}

FileSource::FileSource(std::FILE* file) : file_(file) {
    require(file, "the FILE is null");
    name = "<FILE>";
    measure();
}

FileSource::FileSource(const char* path) {
    require(path, "the path is null");
    name = path;
    std::error_code ignored;
    require(!std::filesystem::is_directory(path, ignored), name, ": expected a file, found a folder");
    adopt(std::fopen(path, "rb"));
}

#ifdef _WIN32
FileSource::FileSource(const wchar_t* path) {
    require(path, "the path is null");
    const std::u8string utf8 = std::filesystem::path(path).u8string();
    name.assign(utf8.begin(), utf8.end());
    adopt(_wfopen(path, L"rb"));
}
#endif

void FileSource::adopt(std::FILE* opened) {
    if (!opened) fail(name, ": cannot open the file: ", system_message());
    owned_.reset(opened);
    file_ = opened;
    is_whole_file = true;
    measure();
}

void FileSource::measure() {
    const auto start = kTell(file_);
    if (start < 0 || kSeek(file_, 0, SEEK_END) != 0) return;
    const auto end = kTell(file_);
    if (kSeek(file_, start, SEEK_SET) != 0) fail(name, ": cannot seek: ", system_message());
    if (end >= start) remaining_ = end - start;
}

size_t FileSource::read(void* buffer, size_t size) {
    const size_t count = std::fread(buffer, 1, size, file_);
    if (count < size && std::ferror(file_)) fail("cannot read the file: ", system_message());
    if (remaining_) *remaining_ -= std::min<uint64_t>(count, *remaining_);
    return count;
}

std::string FileSource::peek(size_t size) {
    if (!remaining_) return {};
    const auto start = kTell(file_);
    std::string bytes(size, '\0');
    bytes.resize(std::fread(bytes.data(), 1, size, file_));
    if (kSeek(file_, start, SEEK_SET) != 0) fail("cannot seek: ", system_message());
    return bytes;
}

MemorySource::MemorySource(std::string_view bytes) : bytes_(bytes.data()), size_(bytes.size()) {
    name = "<memory>";
    is_whole_file = true;
}

MemorySource::MemorySource(const unsigned char* bytes) : bytes_(reinterpret_cast<const char*>(bytes)) {
    require(bytes, "the address is null");
    name = "<memory>";
}

size_t MemorySource::read(void* buffer, size_t size) {
    const size_t count = std::min<uint64_t>(size, remaining().value_or(size));
    if (count > 0) std::memcpy(buffer, borrow(count), count);
    return count;
}

const void* MemorySource::borrow(size_t size) {
    if (remaining().value_or(size) < size) return nullptr;
    position_ += size;
    return bytes_ + position_ - size;
}

std::string MemorySource::peek(size_t size) {
    return std::string(std::string_view(bytes_ + position_, std::min<uint64_t>(size, remaining().value_or(0))));
}

std::optional<uint64_t> MemorySource::remaining() {
    if (!size_) return std::nullopt;
    return *size_ - position_;
}

std::string_view identify_file(std::string_view head) {
    static constexpr std::pair<std::string_view, std::string_view> kSignatures[] = {
        {"version https://git-lfs", "a Git LFS pointer (run `git lfs pull`)"},
        {"7767517", "a text .param file"},
        {"\xDD\x85\x76\0"sv, "a binary .param.bin file"},
        {"PK\3\4", "a zip archive, such as a PyTorch or pnnx file"},
        {"GGUF", "a GGUF model"},
        {"<!DOCTYPE", "a web page"},
        {"<!doctype", "a web page"},
        {"<html", "a web page"},
    };
    if (head.starts_with("\xEF\xBB\xBF")) head.remove_prefix(3);
    head.remove_prefix(std::min(head.find_first_not_of("\r\n"), head.size()));
    for (const auto& [signature, description] : kSignatures) {
        if (head.starts_with(signature)) return description;
    }
    return {};
}

}  // namespace tessera
