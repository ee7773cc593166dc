#pragma once

#include "platform.h"

namespace ncnn {

/// A stream that a model is loaded from. Derive from it to decrypt or unpack a model on the way.
class NCNN_EXPORT DataReader {
public:
    virtual ~DataReader();

    /// Copies the next `size` bytes, and returns how many there were.
    virtual size_t read(void* buffer, size_t size) const;
    /// Like `scanf` with one conversion. Text goes through `read` if this is not overridden.
    virtual int scan(const char* format, void* value) const;
    /// Skips `size` bytes and gives their address, which must outlive the Net. Returns 0 if it cannot.
    virtual size_t reference(size_t size, const void** bytes) const;
};

class NCNN_EXPORT DataReaderFromStdio : public DataReader {
public:
    explicit DataReaderFromStdio(FILE* file) : file_(file) {}

    size_t read(void* buffer, size_t size) const override;
    int scan(const char* format, void* value) const override;

private:
    FILE* file_;
};

/// Moves `cursor` on as it reads. The memory is trusted to hold the whole model.
class NCNN_EXPORT DataReaderFromMemory : public DataReader {
public:
    explicit DataReaderFromMemory(const unsigned char*& cursor) : cursor_(&cursor) {}

    size_t read(void* buffer, size_t size) const override;
    int scan(const char* format, void* value) const override;
    size_t reference(size_t size, const void** bytes) const override;

private:
    const unsigned char** cursor_;
};

}  // namespace ncnn
