#pragma once

#include <exception>

#include "api/paramdict.h"
#include "format/params.h"

struct ncnn::ParamDict::State {
    tessera::Params params;
    /// From a getter or setter, which cannot return it.
    std::exception_ptr error;
};
