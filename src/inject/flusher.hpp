#pragma once

#include <functional>

// CUPTI keeps records until it is asked for them, so a process that died would take them along.
namespace headroom::inject {

/// Calls `flush` often, on a thread of its own. Calls `finish` there once, when the process exits
/// or a signal that it does not handle is about to end it.
void start_flushing(std::function<void()> flush, std::function<void()> finish);

/// Whether this process was forked and has not run a new program since. Such a worker usually ends
/// by `_exit`, which gives no warning.
bool is_forked_worker();

/// Flushes on this thread, unless that has been done too often of late.
void flush_if_affordable();

}  // namespace headroom::inject
