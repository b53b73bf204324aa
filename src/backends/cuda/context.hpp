#pragma once

namespace headroom::cuda {

// Neither loads the driver or makes a context.

/// Whether this process already uses the GPU.
bool process_has_opened(int ordinal);
/// Whether the calling thread has used any.
bool thread_has_context();

}  // namespace headroom::cuda
