#include "workflows/output_file.hpp"

#include <fmt/core.h>

#include <filesystem>

#include "headroom/report.hpp"
#include "record/files.hpp"

namespace headroom {
namespace {

/// run.partial.json, then run.partial-2.json.
std::string path_beside(std::filesystem::path path, std::string_view mark, int attempt) {
  const std::string number = attempt == 1 ? "" : fmt::format("-{}", attempt);
  return path.replace_extension(fmt::format("{}{}{}", mark, number, path.extension().string()));
}

}  // namespace

void write_run(std::ostream& out, const Run& run, OutputFormat format) {
  constexpr std::array writers{write_json, write_csv, write_html};
  writers.at(static_cast<std::size_t>(format))(out, run);
}

std::optional<Objection> OutputFile::objection(const std::string& path,
                                               const OutputContents& fresh) const {
  if (path == saved_at_ || is_stream(path)) return std::nullopt;
  return objection_to_replacing(path, format_, fresh);
}

void OutputFile::refuse(const Objection& objection) const {
  throw InputError(fmt::format("'{}' holds {}; write to another path, or remove it first", path_,
                               objection.holding));
}

void OutputFile::check(const std::string& command, const std::string& device) const {
  require_writable(path_);
  const OutputContents intended{.command = command, .device = device, .is_measured = true};
  if (const auto why = objection(path_, intended)) refuse(*why);
}

std::optional<OutputFile::Diversion> OutputFile::save(const Run& run, bool has_skipped_rows) {
  OutputContents fresh = contents_of(run, format_);
  fresh.has_failures |= has_skipped_rows;
  const std::optional<Objection> why = objection(path_, fresh);
  if (why && (run.explained || !is_measuring_command(run.command))) refuse(*why);

  std::string path = path_;
  for (int attempt = 1; why && (attempt == 1 || objection(path, fresh)); ++attempt) {
    path = path_beside(path_, why->is_only_fuller ? "partial" : "new", attempt);
  }
  write_file(path, [&](std::ostream& out) { write_run(out, run, format_); });
  if (!saved_at_.empty() && saved_at_ != path) std::remove(saved_at_.c_str());
  saved_at_ = path;
  if (!why) return std::nullopt;
  return Diversion{fmt::format("'{}' holds {}, so it was kept, and this run is in '{}'", path_,
                               why->holding, path),
                   !why->is_only_fuller};
}

}  // namespace headroom
