#include "graph/graph.h"

namespace tessera {

std::string_view Node::operation_name() const {
    return std::visit([](const auto& operation) { return operation.kName; }, operation);
}

}  // namespace tessera
