// Layers that only move values.

#include <algorithm>

#include "layers/recipes.h"

namespace tessera::test {
namespace {

/// Sets one value for each axis of a blob, given the ids for w and for d. Those for h and c follow w's.
void set_named(Draft& d, const Dims& values, int w_id, int d_id) {
    const int dims = values.size();
    d.set(w_id, values.back());
    if (dims > 1) d.set(w_id + 1, values[dims - 2]);
    if (dims > 2) d.set(w_id + 2, values[0]);
    if (dims > 3) d.set(d_id, values[1]);
}

/// A random part of a blob.
struct Window {
    Window(Draft& d, const Dims& shape) {
        for (const int64_t extent : shape) {
            sizes.push_back(d.between(1, extent));
            starts.push_back(d.between(0, extent - sizes.back()));
            margins.push_back(extent - sizes.back() - starts.back());
        }
    }

    Dims starts, sizes, margins;
};

std::string joined(const std::vector<int>& values) {
    std::string list;
    for (const int value : values) list += text(list.empty() ? "" : ",", value);
    return list;
}

void crop_ranges(Draft& d, const Dims& shape, const Window& window) {
    const std::vector<int> axes = draw_axes(d, shape.size());
    std::vector<int> starts;
    std::vector<int> ends;
    for (const int listed : axes) {
        const int axis = (listed + shape.size()) % shape.size();
        starts.push_back(static_cast<int>(window.starts[axis] - d.coin() * shape[axis]));
        ends.push_back(
            static_cast<int>(d.one_in(4) ? d.pick({kUnset, 1000}) : d.coin() * shape[axis] - window.margins[axis]));
    }
    if (d.one_in(3)) {
        d.set_text(19, joined(starts));
        d.set_text(20, axes.size() == 1 && axes[0] == -1 ? "max(0w,1)" : joined(ends));
        d.set_text(21, joined(axes));
    } else {
        d.set_list(9, starts);
        d.set_list(10, ends);
        d.set_list(11, axes);
    }
}

void crop(Draft& d) {
    const Dims shape = d.blob();
    const Window window(d, shape);
    const int form = d.between(0, 3);
    if (form == 0) return crop_ranges(d, shape, window);
    set_named(d, window.starts, 0, 13);
    if (form == 1) set_named(d, window.sizes, 3, 14);
    if (form == 2) d.input(window.sizes);
    if (form == 3) {
        set_named(d, Dims::filled(shape.size(), kUnset), 3, 14);
        set_named(d, window.margins, 6, 15);
    }
}

void copy_to(Draft& d) {
    const Window window(d, d.blob());
    d.input(window.sizes);
    if (d.coin() != 0) return set_named(d, window.starts, 0, 13);
    std::vector<int> starts(window.starts.begin(), window.starts.end());
    if (d.coin() != 0) {
        std::vector<int> axes;
        for (int axis = std::ssize(starts) - 1; axis >= 0; axis--) axes.push_back(d.spell(axis, std::ssize(starts)));
        d.set_list(11, axes);
        std::ranges::reverse(starts);
    }
    d.set_list(9, starts);
}

void concat(Draft& d) {
    Dims shape = d.blob();
    const int axis = d.between(0, shape.size() - 1);
    d.set(0, d.spell(axis, shape.size()));
    for (int i = d.between(1, 3); i > 0; i--) {
        shape[axis] = d.extent();
        d.input(shape);
    }
}

void slice(Draft& d) {
    const Dims shape = d.blob();
    const int axis = d.between(0, shape.size() - 1);
    const int extent = static_cast<int>(shape[axis]);
    d.set(1, d.spell(axis, shape.size()));
    d.outputs = d.between(1, std::min(extent, 3));
    std::vector<int> sizes(d.outputs, kUnset);
    sizes[0] = d.coin() != 0 ? kUnset : d.between(1, extent - d.outputs + 1);
    std::vector<int> cuts;
    for (int i = 1; i < d.outputs; i++) cuts.push_back(i * extent / d.outputs - d.coin() * extent);
    // The wheel loses its place if the pieces leave a part of the axis over.
    d.has_oracle = d.outputs > 1 || sizes[0] == kUnset;
    if (cuts.empty() || d.coin() != 0) return d.set_list(0, sizes);
    d.set_list(2, cuts);
}

void padding(Draft& d) {
    const Dims shape = d.blob();
    const int kind = d.set_between(4, 0, 2);
    d.set_real(5, d.real(-1, 1));
    int64_t channels = shape[0];
    for (int inner = 1; inner <= std::min(shape.size(), 3); inner++) {
        const int id = inner == 1 ? 2 : inner == 2 ? 0 : 7;
        const int64_t most = kind == 2 ? shape[shape.size() - inner] - 1 : 4;
        for (const int side : {0, 1}) {
            const int added = d.set(id + side, d.coin() * d.between(0, most));
            if (inner == shape.size()) channels += added;
        }
    }
    if (shape.size() >= 3 && d.one_in(3)) d.set(6, channels);
}

void reshape(Draft& d) {
    const Dims from = d.blob();
    if (d.one_in(4)) {
        return d.set_text(
            6, d.pick<std::string>({"-1,0w", "*(0w,0h),-1", "//(*(0c,3),3),1,-1", "floor(/(+(0w,0.5),1)),0h,0d,0c",
                                    "0,-1", "-1,round(sqrt(square(0h)))"}));
    }
    Dims shape;
    int64_t left = volume(from);
    for (int dims = d.between(1, 4); shape.size() < dims - 1; left /= shape.back()) shape.push_back(d.divisor_of(left));
    shape.push_back(left);
    if (d.coin() != 0) shape[d.between(0, shape.size() - 1)] = -1;
    if (shape.back() == from.back()) shape.back() = 0;
    set_named(d, shape, 0, 11);
}

void squeeze(Draft& d) {
    Dims shape;
    Dims flags;
    for (int dims = d.between(1, 4); shape.size() < dims; flags.push_back(d.coin()))
        shape.push_back(d.coin() != 0 ? 1 : d.extent());
    d.input(shape);
    if (d.coin() != 0) return set_named(d, flags, 0, 11);
    d.set_list(3, draw_axes(d, shape.size()));
}

void expand_dims(Draft& d) {
    const int dims = d.blob(1, 3).size();
    const int total = d.between(dims + 1, 4);
    std::vector<int> axes;
    while (std::ssize(axes) != total - dims) axes = draw_axes(d, total);
    d.set_list(3, axes);
}

void tile(Draft& d) {
    const int dims = d.blob().size();
    d.set_between(0, 0, dims - 1);
    d.set_between(1, 1, 3);
    std::vector<int> repeats(d.between(0, 4));
    for (int& times : repeats) times = d.pick({1, 1, 2, 3});
    d.set_list(2, repeats);
}

void memory_data(Draft& d) {
    Dims shape;
    for (int dims = d.between(1, 4); shape.size() < dims;) shape.push_back(d.extent());
    set_named(d, shape, 0, 11);
    d.set(21, d.pick({0, 1, 3}));
    d.takes_batches = false;
}

}  // namespace

std::vector<Recipe> shape_recipes() {
    return {
        {"Concat", concat},
        {"CopyTo", copy_to},
        {"Crop", crop},
        {"ExpandDims", expand_dims},
        {"MemoryData", memory_data},
        {"Padding", padding},
        {"Reshape", reshape},
        {"Slice", slice},
        {"Squeeze", squeeze},
        {"Tile", tile},
        {"DeepCopy", [](Draft& d) { d.blob(); }},
        {"Flatten", [](Draft& d) { d.blob(); }},
        {"Noop", [](Draft& d) { d.blob(); }},
        {"Packing",
         [](Draft& d) {
             d.blob();
             // The wheel is run without packed layouts, and then cannot hand one back.
             d.has_oracle = d.set(0, d.pick({1, 4})) == 1;
         }},
        {"Split",
         [](Draft& d) {
             d.blob();
             d.outputs = d.between(1, 3);
         }},
        {"Flip", [](Draft& d) { d.set_list(0, draw_axes(d, d.blob().size())); }},
        {"Permute",
         [](Draft& d) {
             const int dims = d.blob(2, 4).size();
             d.set_between(0, 0, dims == 2 ? 1 : dims == 3 ? 5 : 23);
         }},
        {"Diag",
         [](Draft& d) {
             const Dims shape = d.blob(1, 2);
             d.set_between(0, static_cast<int>(1 - shape[0]), static_cast<int>(shape.back() - 1));
         }},
        {"ShuffleChannel",
         [](Draft& d) {
             d.set(0, d.divisor_of(d.blob(3, 4)[0]));
             d.set_coin(1);
         }},
        {"PixelShuffle",
         [](Draft& d) {
             const int64_t block = d.set_between(0, 1, 3);
             d.input({block * block * d.extent(), d.extent(), d.extent()});
             d.set_coin(1);
         }},
        {"Reorg",
         [](Draft& d) {
             const Dims shape = d.blob(3, 3);
             d.set(0, d.between(1, std::min<int64_t>({shape[1], shape[2], 3})));
             d.set_coin(1);
         }},
    };
}

}  // namespace tessera::test
