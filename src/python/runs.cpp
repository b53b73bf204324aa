#include "python/runs.hpp"

#include <algorithm>
#include <sstream>

#include "headroom/diagnose.hpp"
#include "headroom/report.hpp"
#include "python/functions.hpp"
#include "report/build.hpp"

namespace headroom::python {
namespace {

Run run_in(const Object& json) { return run_from_json(json.as<std::string>()); }

Object written_by(void (*write)(std::ostream&, const Run&), const Run& run) {
  std::ostringstream text;
  write(text, run);
  return Object::text(text.view());
}

}  // namespace

Object json_of(const Run& run) { return written_by(write_json, run); }

Object render(const Object& run, const Object& form, const Object& width) {
  if (form.as<std::string>() == "html") return written_by(write_html, run_in(run));
  return Object::text(brief_report(run_in(run), {.width = width.as<std::size_t>()}));
}

Object save(const Object& run, const Object& path) {
  save_run(run_in(run), path.as<std::string>());
  return Object::none();
}

Object load(const Object& path) { return json_of(load_run(path.as<std::string>())); }

Object gather(const Object& runs) {
  Run all;
  for (const Object& json : runs.items()) {
    Run run = run_in(json);
    if (!all.devices.empty() && all.devices.front().uuid != run.devices.at(0).uuid) {
      throw InputError("the sizes of a sweep ran on different devices; keep them all on one");
    }
    std::erase_if(run.notes,
                  [&](const auto& note) { return std::ranges::count(all.notes, note) > 0; });
    run.notes.insert(run.notes.begin(), all.notes.begin(), all.notes.end());
    all.results.insert(all.results.end(), run.results.begin(), run.results.end());
    run.results = std::move(all.results);
    if (!all.started.empty()) run.started = all.started;
    all = std::move(run);
  }
  diagnose(all);
  return json_of(all);
}

}  // namespace headroom::python
