#pragma once

#include "mat.h"

namespace ncnn {

class DataReader;

/// Hands a layer its weights in file order. `type` 0 is an array with a tag that names its number type, which comes
/// as fp32 unless it is int8; `type` 1 is plain fp32. The Mat is empty on failure.
class NCNN_EXPORT ModelBin {
public:
    virtual ~ModelBin();

    virtual Mat load(int w, int type) const;
    virtual Mat load(int w, int h, int type) const;
    virtual Mat load(int w, int h, int c, int type) const;
    virtual Mat load(int w, int h, int d, int c, int type) const;
};

class NCNN_EXPORT ModelBinFromDataReader : public ModelBin {
public:
    explicit ModelBinFromDataReader(const DataReader& reader) : reader_(&reader) {}

    using ModelBin::load;
    Mat load(int w, int type) const override;

private:
    const DataReader* reader_;
};

/// Gives out `weights` one after another, whatever is asked for.
class NCNN_EXPORT ModelBinFromMatArray : public ModelBin {
public:
    explicit ModelBinFromMatArray(const Mat* weights) : next_(weights) {}

    using ModelBin::load;
    Mat load(int w, int type) const override;

private:
    mutable const Mat* next_;
};

}  // namespace ncnn
