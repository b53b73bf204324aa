#include <pthread.h>

#include <algorithm>
#include <span>
#include <stdexcept>
#include <string>

#include "inject/channel.hpp"
#include "inject/flusher.hpp"
#include "inject/imports.hpp"
#include "inject/recorder.hpp"

// The driver calls InitializeInjection once in each process, as CUDA starts. Nothing here is ever
// destroyed, since CUPTI calls back until the process is gone.
namespace headroom::inject {
namespace {

Channel* connection = nullptr;

struct Tracer {
  Driver driver{};
  Cupti cupti = load_cupti(driver);
  Launches launches{driver};
  Recorder recorder{cupti, launches, *connection};
};
Tracer* tracer = nullptr;

bool is_among(std::span<const std::uint32_t> calls, std::uint32_t call) {
  return std::ranges::find(calls, call) != calls.end();
}

std::uint64_t id_of(void* node) {
  std::uint64_t id = 0;
  tracer->cupti.node_id(node, &id);
  return id;
}

void on_resource(std::uint32_t event, const cupti::ResourceEvent& resource) {
  Launches& launches = tracer->launches;
  if (event == cupti::module_unloading) launches.forget_kernels();
  if (event == cupti::node_created) launches.node_created(id_of(resource.graph->node));
  if (event == cupti::node_cloned) {
    launches.node_cloned(id_of(resource.graph->node), id_of(resource.graph->original_node));
  }
}

/// CUPTI would give the same answer, but would not tell its subscriber that another had asked.
int refuse_subscriber() {
  connection->send(trace::MessageKind::note,
                   "The program tried to use CUPTI, which serves one tool at a time, so its own "
                   "profiler saw no GPU work. Run the two apart.");
  return cupti::already_subscribed;
}

void on_driver_call(std::uint32_t id, const cupti::DriverCall& call) {
  const bool is_extended = is_among(cupti::extended_launches, id);
  const bool is_launch = is_extended || is_among(cupti::plain_launches, id);
  if (call.is_exit != 0) {
    if (is_launch) tracer->launches.end(*call.result == cupti::success, call.correlation);
    if (is_among(cupti::synchronisations, id) && tracer->launches.unrecorded() > 0) {
      flush_if_affordable();
    }
  } else if (is_launch) {
    tracer->launches.begin(call.parameters[is_extended ? 1 : 0], call.correlation);
  } else if (id == cupti::get_attribute) {
    watch_cublas();  // One that is loaded later asks about the GPU before its first product.
  } else if (is_among(cupti::graph_edits, id) && tracer->launches.forget_nodes()) {
    connection->send(trace::MessageKind::note,
                     "The program edited a CUDA graph, so the GEMMs that it had captured may have "
                     "changed. From then on they are plain kernels, without shapes.");
  }
}

void on_event(void* /*unused*/, cupti::Domain domain, std::uint32_t id, const void* data) {
  if (!connection->is_open()) return;
  if (domain == cupti::Domain::resource) {
    on_resource(id, *static_cast<const cupti::ResourceEvent*>(data));
  } else if (domain == cupti::Domain::driver) {
    on_driver_call(id, *static_cast<const cupti::DriverCall*>(data));
  }
}

void require(int result) {
  if (result == cupti::success) return;
  throw std::runtime_error(
      result == cupti::already_subscribed
          ? "CUPTI is in use already, by a profiler or a debugger; turn that off"
          : "CUPTI refused, with error " + std::to_string(result) +
                "; check that it suits this GPU and driver");
}

void record_activity(const Cupti& cupti) {
  require(cupti.use_clock(trace::timestamp));
  require(cupti.register_buffers(
      [](std::uint8_t** buffer, std::size_t* bytes, std::size_t* most_records) {
        *buffer = tracer->recorder.lend();
        *bytes = *buffer == nullptr ? 0 : Recorder::buffer_bytes;
        *most_records = 0;  // As many as fit.
      },
      [](void*, std::uint32_t, std::uint8_t* buffer, std::size_t, std::size_t valid_bytes) {
        if (connection->is_open()) tracer->recorder.take_back(buffer, valid_bytes);
      }));
  using enum cupti::RecordKind;
  for (const cupti::RecordKind kind : {device, kernel, copy, peer_copy, fill, overhead}) {
    require(cupti.enable(kind));
  }
  start_flushing([] { tracer->cupti.flush(0); },
                 [] {
                   tracer->cupti.flush(cupti::forced_flush);
                   tracer->recorder.finish();
                 });
}

void start() {
  tracer = new Tracer;
  const Cupti& cupti = tracer->cupti;
  void* subscriber = nullptr;
  require(cupti.subscribe(&subscriber, on_event, nullptr));
  redirect_imports("cuptiSubscribe", reinterpret_cast<void*>(refuse_subscriber));
  record_activity(cupti);

  // An older CUPTI refuses the calls that its CUDA lacks, which does no harm.
  const auto watch = [&](cupti::Domain domain, std::span<const std::uint32_t> ids) {
    for (const std::uint32_t id : ids) cupti.enable_callback(1, subscriber, domain, id);
  };
  watch(cupti::Domain::resource,
        std::array{cupti::module_unloading, cupti::node_created, cupti::node_cloned});
  watch(cupti::Domain::driver, cupti::plain_launches);
  watch(cupti::Domain::driver, cupti::extended_launches);
  watch(cupti::Domain::driver, cupti::graph_edits);
  watch(cupti::Domain::driver, std::array{cupti::get_attribute});
  if (is_forked_worker()) watch(cupti::Domain::driver, cupti::synchronisations);

  watch_cublas();
  if (user_wants_cublas_log()) {
    connection->send(trace::MessageKind::note,
                     "CUBLASLT_LOG_LEVEL or CUBLASLT_LOG_MASK is set, so that log stays yours and "
                     "GEMMs have no shapes. Unset it to get them.");
  }
}

}  // namespace
}  // namespace headroom::inject

// NOLINTNEXTLINE(readability-identifier-naming): the driver looks for this name.
extern "C" int InitializeInjection() {
  using namespace headroom;
  using inject::connection;
  if (connection != nullptr) return 1;
  connection = new inject::Channel;
  if (!connection->is_open()) return 1;
  pthread_atfork(nullptr, nullptr, [] { connection->abandon(); });
  try {
    inject::start();
  } catch (const std::exception& error) {
    connection->send(trace::MessageKind::note,
                     std::string("A process was not traced: ") + error.what() + ".");
    connection->send(trace::MessageKind::goodbye);
  }
  return 1;  // The program runs on, traced or not.
}
