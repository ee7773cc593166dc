#pragma once

namespace tessera {

// Both throw where there is no /proc to ask.

/// The process's memory in RAM, after handing back what is free.
double resident_megabytes();
/// The most that it has had in RAM so far.
double peak_megabytes();

}  // namespace tessera
