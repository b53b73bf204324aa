#include <filesystem>
#include <utility>

#include "headroom/diagnose.hpp"
#include "headroom/report.hpp"
#include "model/named.hpp"
#include "model/text.hpp"
#include "record/files.hpp"
#include "record/races.hpp"
#include "report/bench_report.hpp"
#include "report/explain_report.hpp"
#include "report/peak_report.hpp"
#include "workflows/gpu_description.hpp"
#include "workflows/output_file.hpp"

namespace headroom {

DeviceRecord gpu_named(const std::string& name) { return named_gpus({.name = name}).front(); }

std::string text_report(const Run& run, const TextStyle& style) {
  if (run.devices.empty() && !run.trace)
    throw InputError("the run has no device; add one to Run::devices");
  const Terminal terminal{.width = style.width, .color = style.color};
  if (run.command == "survey") return survey_report(run, terminal);
  if (run.command == "peak") return peak_report(run, terminal);
  // For many races, the table of `bench` has columns only for Headroom and the vendor.
  const bool is_one_race = run.command == "measure" && races_of(run.results).size() == 1;
  return (run.command == "bench" || is_one_race ? bench_report : explain_report)(run, terminal);
}

void save_run(const Run& run, const std::string& path) {
  const std::string ending = lowercase(std::filesystem::path(path).extension().string());
  if (ending != ".json" && ending != ".csv" && ending != ".html") {
    throw InputError(in_quotes(path) + " names no format; end it in .json, .csv or .html");
  }
  OutputFile file(path, parse_name<OutputFormat>(ending.substr(1)));
  if (const auto diversion = file.save(run)) throw InputError(diversion->message);
}

Run load_run(const std::string& path) {
  const std::string text = read_file(path);
  try {
    return run_from_json(text);
  } catch (const InputError& error) {
    throw InputError(path + ": " + error.what());
  }
}

}  // namespace headroom
