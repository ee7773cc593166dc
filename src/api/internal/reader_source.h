#pragma once

#include "api/datareader.h"
#include "format/source.h"

namespace tessera {

/// An app's DataReader as a ByteSource.
class ReaderSource final : public ByteSource {
public:
    explicit ReaderSource(const ncnn::DataReader& reader) : reader_(reader) { name = "<DataReader>"; }

    size_t read(void* buffer, size_t size) override { return reader_.read(buffer, size); }
    void read_line(std::string& line, size_t limit) override;
    const void* borrow(size_t size) override;

private:
    const ncnn::DataReader& reader_;
    bool has_scanned_ = false;
};

}  // namespace tessera
