#include "trace/collector.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "model/format.hpp"
#include "model/gpu_uuid.hpp"

namespace headroom::trace {
namespace {

constexpr std::size_t most_streams_counted = 10'000;

/// Takes it off the front of `bytes`; absent if they are too few.
template <class Plain>
std::optional<Plain> take_front(std::string_view& bytes) {
  if (bytes.size() < sizeof(Plain)) return std::nullopt;
  Plain value;
  bytes.copy(reinterpret_cast<char*>(&value), sizeof value);
  bytes.remove_prefix(sizeof value);
  return value;
}

std::string processes_text(std::size_t count) {
  return count == 1 ? "A process" : fmt::format("{} processes", count);
}

}  // namespace

std::size_t Collector::open() {
  processes_[opened_].number = opened_;
  return opened_++;
}

void Collector::receive(std::size_t process, std::string_view bytes) {
  Process& sender = processes_.at(process);
  std::string_view unread = sender.unread.append(bytes);
  while (!sender.is_garbled) {
    std::string_view rest = unread;
    const auto header = take_front<Header>(rest);
    const bool is_too_long = header && header->size > 2 * longest_text;
    if (!is_too_long && (!header || rest.size() < header->size)) break;
    sender.is_garbled = is_too_long || !take(sender, header->kind, rest.substr(0, header->size));
    if (!sender.is_garbled) unread = rest.substr(header->size);
  }
  sender.unread = sender.is_garbled ? "" : std::string(unread);
  if (sender.is_garbled) {
    notes_.emplace(
        "A process sent records that make no sense, so the rest of its work is missing.");
  }
}

void Collector::close(std::size_t process) {
  cut_short_ += processes_.at(process).said_goodbye ? 0 : 1;
  processes_.erase(process);
}

bool Collector::take(Process& process, MessageKind kind, std::string_view body) {
  switch (kind) {
    case MessageKind::gpu:
      return take_gpu(process, body);
    case MessageKind::symbol:
      process.symbols.push_back({.text = &*symbols_.emplace(body).first});
      return true;
    case MessageKind::span:
      return take_span(process, body);
    case MessageKind::loading: {
      const std::uint64_t time = take_front<std::uint64_t>(body).value_or(0);
      for (const auto& [ordinal, seen] : process.gpus) seen.gpu->tally.add_loading(time);
      return true;
    }
    case MessageKind::dropped:
      dropped_ += take_front<std::uint64_t>(body).value_or(0);
      return true;
    case MessageKind::note:
      notes_.emplace(body);
      return true;
    case MessageKind::goodbye:
      process.said_goodbye = true;
      return true;
  }
  return false;
}

bool Collector::take_gpu(Process& process, std::string_view body) {
  const auto gpu = take_front<Gpu>(body);
  if (!gpu) return false;
  const std::string uuid = uuid_text(gpu->uuid);
  UsedGpu& used = gpus_[uuid];
  used.record = {.name = std::string(body),
                 .ordinal = static_cast<int>(gpu->ordinal),
                 .uuid = uuid,
                 .spec = {.capability = Capability{gpu->major, gpu->minor},
                          .processors = std::max(gpu->processors, 1)}};
  process.gpus[gpu->ordinal].gpu = &used;
  return true;
}

bool Collector::take_span(Process& process, std::string_view body) {
  const auto span = take_front<Span>(body);
  if (!span || span->activity > Activity::fill || span->activity < Activity::kernel) return false;
  const bool is_kernel = span->activity == Activity::kernel;
  if (is_kernel && span->symbol >= process.symbols.size()) return false;
  const auto seen = process.gpus.find(span->ordinal);
  // CUPTI leaves the times at zero if the work never ended, or if it had no room to time it.
  if (seen == process.gpus.end() || span->start == 0 || span->end < span->start) {
    ++dropped_;
    return true;
  }
  auto& [gpu, streams] = seen->second;
  if (streams.size() < most_streams_counted && streams.insert(span->stream).second) ++gpu->streams;
  if (!is_kernel) {
    gpu->tally.add(*span, {});
    return true;
  }
  Symbol& symbol = process.symbols[span->symbol];
  const bool is_first = symbol.launched.insert({span->ordinal, span->in_graph}).second;
  gpu->tally.add(*span, {process.number, symbol.text, take_front<Gemm>(body), is_first});
  return true;
}

void Collector::add_notes(Run& run) const {
  run.notes.insert(run.notes.end(), notes_.begin(), notes_.end());
  if (dropped_ > 0) {
    run.notes.push_back(
        fmt::format("Dropped records: {}. Their work is in no row, and its time may count as idle.",
                    with_commas(static_cast<double>(dropped_))));
  }
  if (cut_short_ > 0) {
    run.notes.push_back(processes_text(cut_short_) +
                        " ended abruptly, so the last moments of GPU work may be missing.");
  }
  const auto running = static_cast<std::size_t>(std::ranges::count_if(
      processes_, [](const auto& entry) { return !entry.second.said_goodbye; }));
  if (running > 0) {
    run.notes.push_back(processes_text(running) +
                        " outlived the program; later GPU work is not counted.");
  }
}

void Collector::finish(std::uint64_t began, std::uint64_t ended, Run& run, Trace& trace) {
  std::vector<UsedGpu*> used;
  for (auto& [uuid, gpu] : gpus_) {
    if (gpu.streams > 0) used.push_back(&gpu);
  }
  std::ranges::stable_sort(used, {}, [](const UsedGpu* gpu) { return gpu->record.ordinal; });
  for (UsedGpu* gpu : used) {
    run.devices.push_back(gpu->record);
    gpu->tally.finish(began, ended, run, trace);
    trace.timelines.back().streams = gpu->streams;
  }
  std::ranges::stable_sort(run.results, std::greater{},
                           [](const Result& row) { return row.traced->elapsed; });
  trace.processes = opened_;
  trace.dropped = dropped_;
  add_notes(run);
}

}  // namespace headroom::trace
