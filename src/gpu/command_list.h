#pragma once

#include <memory>

#include "gpu/pipelines.h"

namespace tessera {

/// The list keeps the pipelines alive that it may record.
std::unique_ptr<CommandList> make_command_list(std::shared_ptr<PipelineStore> pipelines);

}  // namespace tessera
