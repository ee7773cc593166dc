#include "api/datareader.h"

#include "api/internal/reader_source.h"

namespace ncnn {

DataReader::~DataReader() = default;
size_t DataReader::read(void* /*buffer*/, size_t /*size*/) const { return 0; }
int DataReader::scan(const char* /*format*/, void* /*value*/) const { return 0; }
size_t DataReader::reference(size_t /*size*/, const void** /*bytes*/) const { return 0; }

size_t DataReaderFromStdio::read(void* buffer, size_t size) const { return file_ ? fread(buffer, 1, size, file_) : 0; }
int DataReaderFromStdio::scan(const char* format, void* value) const {
    return file_ ? fscanf(file_, format, value) : 0;
}

size_t DataReaderFromMemory::read(void* buffer, size_t size) const {
    if (!*cursor_) return 0;
    memcpy(buffer, *cursor_, size);
    *cursor_ += size;
    return size;
}

int DataReaderFromMemory::scan(const char* format, void* value) const {
    if (!*cursor_) return 0;
    // `sscanf` measures all of its text on every call, so it is shown only the start.
    constexpr size_t kWindow = 1024;
    const auto* text = reinterpret_cast<const char*>(*cursor_);
    const std::string window(text, strnlen(text, kWindow));
    int used = 0;
    const int count = sscanf(window.c_str(), (std::string(format) + "%n").c_str(), value, &used);
    *cursor_ += used;
    return used > 0 ? count : 0;
}

size_t DataReaderFromMemory::reference(size_t size, const void** bytes) const {
    if (!*cursor_) return 0;
    *bytes = *cursor_;
    *cursor_ += size;
    return size;
}

}  // namespace ncnn

namespace tessera {

void ReaderSource::read_line(std::string& line, size_t limit) {
    char piece[256];
    while (line.size() <= limit && reader_.scan("%255[^\n]", piece) == 1) line += piece;
    if (reader_.scan("%1[\n]", piece) == 1) line += '\n';
    has_scanned_ |= !line.empty();
    if (!has_scanned_) ByteSource::read_line(line, limit);
}

const void* ReaderSource::borrow(size_t size) {
    const void* bytes = nullptr;
    return reader_.reference(size, &bytes) == size ? bytes : nullptr;
}

}  // namespace tessera
