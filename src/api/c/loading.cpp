// ParamDict, DataReader and ModelBin.

#include "api/c/handles.h"

using namespace tessera::c_api;
using ncnn::Mat;

namespace {

/// Reads through the functions in its C structure, which read from `source` until the app replaces them.
class ReaderInC final : public __ncnn_datareader_t, public ncnn::DataReader {
public:
    explicit ReaderInC(std::unique_ptr<DataReader> source)
        : __ncnn_datareader_t{static_cast<DataReader*>(this), scan_source, read_source}, source_(std::move(source)) {}

    int scan(const char* format, void* value) const override { return table()->scan(table(), format, value); }
    size_t read(void* buffer, size_t size) const override { return table()->read(table(), buffer, size); }

private:
    ncnn_datareader_t table() const { return const_cast<ReaderInC*>(this); }
    static const DataReader& source(ncnn_datareader_t self) { return *static_cast<ReaderInC*>(self)->source_; }
    static int scan_source(ncnn_datareader_t self, const char* format, void* value) {
        return source(self).scan(format, value);
    }
    static size_t read_source(ncnn_datareader_t self, void* buffer, size_t bytes) {
        return source(self).read(buffer, bytes);
    }

    std::unique_ptr<DataReader> source_;
};

template <class Reader, class... Arguments>
ncnn_datareader_t new_reader(Arguments&... arguments) {
    std::unique_ptr<ncnn::DataReader> source(make<Reader>(arguments...));
    return source ? make<ReaderInC>(std::move(source)) : nullptr;
}

template <class... Arguments>
ncnn_mat_t load(ncnn_modelbin_t self, Arguments... arguments) {
    return new_mat(static_cast<const ncnn::ModelBin*>(self->pthis)->load(arguments...));
}

class MatList final : public ncnn::ModelBin {
public:
    MatList(const ncnn_mat_t* mats, int count) {
        for (int i = 0; i < count; i++) mats_.push_back(mat_or_empty(mats[i]));
    }

    using ModelBin::load;
    Mat load(int /*w*/, int /*type*/) const override { return item_or(mats_, next_++, {}); }

private:
    std::vector<Mat> mats_;
    mutable int next_ = 0;
};

template <class Weights, class... Arguments>
ncnn_modelbin_t new_modelbin(const Arguments&... arguments) {
    const ncnn::ModelBin* weights = make<Weights>(arguments...);
    ncnn_modelbin_t made = weights ? make<__ncnn_modelbin_t>(modelbin_for(*weights)) : nullptr;
    if (!made) delete weights;
    return made;
}

}  // namespace

__ncnn_modelbin_t tessera::c_api::modelbin_for(const ncnn::ModelBin& weights) {
    return {const_cast<ncnn::ModelBin*>(&weights), load<int, int>, load<int, int, int>, load<int, int, int, int>};
}

ncnn_paramdict_t ncnn_paramdict_create() { return handle<ncnn_paramdict_t>(make<ncnn::ParamDict>()); }
void ncnn_paramdict_destroy(ncnn_paramdict_t params) { delete reinterpret_cast<ncnn::ParamDict*>(params); }
int ncnn_paramdict_get_type(ncnn_paramdict_t params, int id) { return object(params).type(id); }
int ncnn_paramdict_get_int(ncnn_paramdict_t params, int id, int fallback) { return object(params).get(id, fallback); }
float ncnn_paramdict_get_float(ncnn_paramdict_t params, int id, float fallback) {
    return object(params).get(id, fallback);
}
ncnn_mat_t ncnn_paramdict_get_array(ncnn_paramdict_t params, int id, ncnn_mat_t fallback) {
    return new_mat(object(params).get(id, mat_or_empty(fallback)));
}
void ncnn_paramdict_set_int(ncnn_paramdict_t params, int id, int value) { object(params).set(id, value); }
void ncnn_paramdict_set_float(ncnn_paramdict_t params, int id, float value) { object(params).set(id, value); }
void ncnn_paramdict_set_array(ncnn_paramdict_t params, int id, ncnn_mat_t values) {
    object(params).set(id, mat_or_empty(values));
}

ncnn_datareader_t ncnn_datareader_create() { return new_reader<ncnn::DataReader>(); }
ncnn_datareader_t ncnn_datareader_create_from_stdio(FILE* file) { return new_reader<ncnn::DataReaderFromStdio>(file); }
ncnn_datareader_t ncnn_datareader_create_from_memory(const unsigned char** cursor) {
    return new_reader<ncnn::DataReaderFromMemory>(*cursor);
}
void ncnn_datareader_destroy(ncnn_datareader_t reader) { delete static_cast<ReaderInC*>(reader); }

ncnn_modelbin_t ncnn_modelbin_create_from_datareader(ncnn_datareader_t reader) {
    return new_modelbin<ncnn::ModelBinFromDataReader>(object(reader));
}
ncnn_modelbin_t ncnn_modelbin_create_from_mat_array(const ncnn_mat_t* mats, int count) {
    return new_modelbin<MatList>(mats, count);
}

void ncnn_modelbin_destroy(ncnn_modelbin_t weights) {
    if (weights) delete static_cast<ncnn::ModelBin*>(weights->pthis);
    delete weights;
}
