#pragma once

#include <string>
#include <vector>

#include "gpu/device.h"
#include "plan/plan.h"

/// Before a fast path first runs on a device and driver, it has to reproduce known answers. Verdicts are kept in the
/// device's notes, so each path is checked once.
namespace tessera {

/// One bit for each fast path.
using PathSet = unsigned;

PathSet paths_of(const Plan& plan);

/// Checks these paths, and takes those that fail out of `capabilities`, with one log line. Returns
/// whether all passed; if not, plans must be made again.
bool check_paths(Device& device, PathSet paths, Capabilities& capabilities);

struct PathStatus {
    std::string path;
    std::string status;  ///< "used", "unsupported", "listed as faulty" or "failed"
    std::string detail;
};

/// Checks every path that the device has.
std::vector<PathStatus> path_statuses(Device& device);

}  // namespace tessera
