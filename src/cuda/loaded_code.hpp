#pragma once

namespace lagwise::cuda {

/// What the kernels that the driver loads on the current GPU were compiled for: 75 for sm_75's,
/// even on a later card. Throws if it can load none.
int loaded_capability();

}  // namespace lagwise::cuda
