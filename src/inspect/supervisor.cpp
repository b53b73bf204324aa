#include "inspect/supervisor.hpp"

#include <unistd.h>

#include <algorithm>
#include <map>
#include <ranges>
#include <sstream>

#include "headroom/error.hpp"
#include "inspect/worker.hpp"
#include "record/run_json.hpp"

namespace headroom::inspect {
namespace {

constexpr std::size_t steps_per_entry = static_cast<std::size_t>(Step::time) + 1;
constexpr std::size_t own_work = 0;
constexpr Seconds for_own_work{120};
/// An endless loop would cost its time limit again at every size of a sweep.
constexpr int most_hangs_of_a_line = 2;

bool has_failed(const Entry& entry) { return entry.state == Entry::State::failed; }

void run_heats(std::span<const std::vector<Entry>> heats, const std::function<HeatRunner()>& open,
               const Parent& parent) {
  // A failed `assert` would print a line for every thread.
  dup2(STDOUT_FILENO, STDERR_FILENO);
  parent.begin(own_work, for_own_work);
  const HeatRunner run = open();
  const Watch watch = [&](std::size_t entry, Step step, Seconds allowed) {
    parent.begin(1 + entry * steps_per_entry + static_cast<std::size_t>(step), allowed);
  };
  for (const auto& heat : heats) {
    Run done{.devices = {{}}};
    if (!std::ranges::all_of(heat, has_failed)) done.results = run(heat, watch);
    parent.begin(own_work, for_own_work);
    std::ostringstream json;
    write_json(json, done);
    parent.send(json.str());
  }
}

void blame(Entry& entry, Step step, const Ending& ending) {
  using State = Entry::State;
  const bool hung = ending.kind == Ending::Kind::timed_out;
  const bool is_explained = ending.kind == Ending::Kind::bad_input;
  const std::string reason =
      hung ? "it was stopped at the time limit; look for an endless loop, or raise --timeout"
           : ending.reason;
  if (step == Step::first_launch && !hung && !is_explained && entry.state == State::sound) {
    entry.state = State::faulted;
    entry.trouble = reason;
  } else if (step == Step::count && !is_explained && entry.state == State::sound) {
    entry.state = State::uncountable;
    entry.trouble = hung ? "it took too long" : reason;
  } else if (step == Step::count && !is_explained) {
    entry.state = State::failed;
  } else {
    entry.fail(step == Step::time ? "when it was launched again, " + reason : reason);
  }
}

void for_each_launch_of(const std::string& line, std::span<std::vector<Entry>> heats,
                        void (*change)(Entry&)) {
  for (Entry& entry : std::views::join(heats)) {
    if (!has_failed(entry) && entry.inspection.launch_line == line) change(entry);
  }
}

}  // namespace

void supervise(std::vector<std::vector<Entry>>& heats, const std::function<HeatRunner()>& open,
               const Progress& progress, std::vector<Result>& rows) {
  std::size_t next = 0;
  std::map<std::string, int> hangs;
  const auto show_progress = [&] {
    if (next < heats.size())
      progress("launching " + heats[next].front().row.set, next, heats.size());
  };
  const auto receive = [&](std::string_view json) {
    Run done = run_from_json(json);
    std::ranges::move(done.results, std::back_inserter(rows));
    ++next;
    show_progress();
  };
  while (next < heats.size()) {
    if (std::ranges::all_of(heats[next], has_failed)) {
      ++next;
      continue;
    }
    show_progress();
    const Ending ending = run_in_child(
        [&](const Parent& parent) { run_heats(std::span(heats).subspan(next), open, parent); },
        receive);
    if (next == heats.size()) return;
    if (ending.step == own_work) {
      throw UnavailableError(ending.reason.empty() ? "the GPU stopped answering" : ending.reason);
    }
    Entry& entry = heats[next].at((ending.step - 1) / steps_per_entry);
    const auto step = static_cast<Step>((ending.step - 1) % steps_per_entry);
    const std::string& line = entry.inspection.launch_line;
    if (step == Step::vary_indices) {  // Those inputs were not the user's, so the launch stands.
      for_each_launch_of(line, heats, [](Entry& one) { one.varies_indices = false; });
      continue;
    }
    blame(entry, step, ending);
    if (ending.kind == Ending::Kind::timed_out && has_failed(entry) &&
        ++hangs[line] == most_hangs_of_a_line) {
      for_each_launch_of(line, std::span(heats).subspan(next), [](Entry& later) {
        later.fail("it was not tried, since this line has run out of time twice");
      });
    }
  }
}

}  // namespace headroom::inspect
