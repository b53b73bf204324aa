#pragma once

#include "headroom/trace.hpp"
#include "record/fields.hpp"

namespace headroom {

void visit_fields(auto& json, MaybeConst<GemmDetail> auto& gemm) {
  json.field("input", gemm.input);
  json.field("output", gemm.output);
  json.always("batch", gemm.batch);
  json.always("stride_alignment", gemm.stride_alignment);
  json.always("address_alignment", gemm.address_alignment);
}

void visit_fields(auto& json, MaybeConst<Reuse> auto& reuse) {
  json.always("between", reuse.between);
  json.field("other_kernels", reuse.other_kernels);
}

void visit_fields(auto& json, MaybeConst<Traced> auto& traced) {
  json.required("activity", traced.activity);
  json.required("calls", traced.calls);
  json.always("graph_calls", traced.graph_calls);
  json.required("total", traced.total);
  json.field("elapsed", traced.elapsed);
  json.field("alone", traced.alone);
  json.field("gaps", traced.gaps);
  json.field("waits", traced.waits);
  json.field("pageable", traced.pageable);
  json.field("local_memory", traced.local_memory);
  json.field("gemm", traced.gemm);
  json.field("reuse", traced.reuse);
  json.field("share", traced.share);
  json.field("occupancy", traced.occupancy);
  json.field("waves", traced.waves);
}

void visit_fields(auto& json, MaybeConst<Timeline> auto& timeline) {
  json.field("startup", timeline.startup);
  json.field("loading", timeline.loading);
  json.required("busy", timeline.busy);
  json.field("idle", timeline.idle);
  json.field("exit", timeline.exit);
  json.field("longest_wait", timeline.longest_wait);
  json.always("streams", timeline.streams);
}

void visit_fields(auto& json, MaybeConst<Trace> auto& trace) {
  json.always("command", trace.command);
  json.field("full_command", trace.has_full_command);
  json.required("wall", trace.wall);
  json.field("exit_status", trace.exit_status);
  json.field("signal", trace.signal);
  json.always("processes", trace.processes);
  json.always("dropped", trace.dropped);
  json.always("timelines", trace.timelines);
}

}  // namespace headroom
