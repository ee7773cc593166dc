#pragma once

#include "mat.h"

#define NCNN_MAX_PARAM_COUNT 32

namespace ncnn {

class DataReader;

/// A layer's parameters by id. Integers and floats convert by value. Asking for what a value cannot be, such as the
/// integer of 1.5, logs an error, gives `fallback`, and fails the load of the Net.
class NCNN_EXPORT ParamDict {
public:
    ParamDict();
    ParamDict(const ParamDict& other);
    ParamDict& operator=(const ParamDict& other);
    virtual ~ParamDict();

    /// 0 unset; 1 untyped number, 2 integer, 3 float; 4, 5 and 6 arrays of those; 7 string.
    int type(int id) const;

    int get(int id, int fallback) const;
    float get(int id, float fallback) const;
    /// Floats if any element is written as one, else integers.
    Mat get(int id, const Mat& fallback) const;
    std::string get(int id, const std::string& fallback) const;

    void set(int id, int value);
    void set(int id, float value);
    void set(int id, const Mat& values);
    void set(int id, const std::string& value);

    /// For the library's own use.
    struct State;
    State& state() const { return *state_; }

private:
    std::unique_ptr<State> state_;
};

}  // namespace ncnn
