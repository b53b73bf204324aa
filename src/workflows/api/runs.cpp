#include <filesystem>
#include <utility>

#include "headroom/diagnose.hpp"
#include "headroom/report.hpp"
#include "model/named.hpp"
#include "model/text.hpp"
#include "record/files.hpp"
#include "report/build.hpp"
#include "workflows/gpu_description.hpp"
#include "workflows/output_file.hpp"

namespace headroom {

DeviceRecord gpu_named(const std::string& name) { return named_gpus({.name = name}).front(); }

std::string text_report(const Run& run, const TextStyle& style) {
  if (run.devices.empty() && !run.trace)
    throw InputError("the run has no device; add one to Run::devices");
  return brief_report(run, style);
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
