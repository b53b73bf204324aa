#pragma once

#include <string>
#include <vector>

#include "model/task.hpp"
#include "python/object.hpp"

namespace headroom::python {

/// The work of each of a request's candidates, from what the user stated and what PyTorch was seen
/// to do. Adds to `notes` where it came from. Throws InputError.
std::vector<Task> tasks_of(const Object& request, std::vector<std::string>& notes);

}  // namespace headroom::python
