#pragma once

#include "headroom/trace.hpp"
#include "record/fields.hpp"

namespace headroom {

void visit_fields(auto& json, MaybeConst<Traced> auto& traced) {
  json.required("total", traced.total);
}

void visit_fields(auto& json, MaybeConst<Trace> auto& trace) { json.required("wall", trace.wall); }

}  // namespace headroom
