#include "graph/passes.h"

namespace tessera {

void fold_padding(Graph& graph) {
    for (Node& node : graph.nodes) {
        auto* convolution = std::get_if<op::Convolution>(&node.operation);
        if (!convolution || convolution->transposed) continue;
        const Node& padded = graph[node.inputs[0]];
        const auto* pad = padded.as<op::Pad>();
        if (!pad || pad->kind != op::Pad::Kind::Constant || pad->value != 0 || !padded.epilogue.steps.empty()) continue;
        const Dims& unpadded = graph[padded.inputs[0]].shape;
        if (unpadded[0] != padded.shape[0] || unpadded[1] != padded.shape[1]) continue;

        for (int i = 0; i < convolution->windows.size(); i++) {
            convolution->windows[i].pad_before += static_cast<int>(pad->before[2 + i]);
        }
        node.inputs[0] = padded.inputs[0];
    }
}

}  // namespace tessera
