#pragma once

#include <string>
#include <vector>

#include "format/params.h"
#include "format/source.h"

namespace tessera {

inline constexpr int kMaxLayers = 1'000'000;
inline constexpr int kMaxBlobs = 4'000'000;
inline constexpr size_t kMaxNameBytes = 1024;
inline constexpr size_t kMaxLineBytes = 4 << 20;

/// A layer as a file declares it.
struct LayerRecord {
    std::string type;     ///< empty in binary files
    int type_index = -1;  ///< only in binary files
    std::string name;
    std::vector<int> inputs, outputs;  ///< blob indices
    Params params;
    int line = 0;  ///< only in text files
};

/// What a `.param` or `.param.bin` file says. Blobs are numbered in order of first mention. Binary files have no
/// names, so their layers and blobs are called `#0`, `#1` and so on.
struct ParamFile {
    std::string name;
    std::vector<LayerRecord> layers;
    std::vector<std::string> blobs;

    /// The file, line and name of a layer, to go in front of a message.
    std::string place(const LayerRecord& layer) const;
};

ParamFile read_param_text(ByteSource& source);
ParamFile read_param_binary(ByteSource& source);

}  // namespace tessera
