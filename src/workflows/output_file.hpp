#pragma once

#include <iosfwd>
#include <optional>
#include <string>

#include "workflows/replacing.hpp"

namespace headroom {

void write_run(std::ostream& out, const Run& run, OutputFormat format);

/// A path that a run is saved to, perhaps several times as it grows.
class OutputFile {
 public:
  OutputFile(std::string path, OutputFormat format) : path_(std::move(path)), format_(format) {}

  /// Throws InputError unless what `command` measures, on `device` if that is known, may go there.
  void check(const std::string& command, const std::string& device = {}) const;

  struct Diversion {
    std::string message{};
    bool is_error = false;  ///< Not for a partial run, whose own failure gives the exit status.
  };
  /// A measured run that may not replace the file is saved beside it. For any other run that
  /// throws InputError, as a failure to write does.
  std::optional<Diversion> save(const Run& run, bool has_skipped_rows = false);

  const std::string& path() const { return path_; }

 private:
  std::optional<Objection> objection(const std::string& path, const OutputContents& fresh) const;
  [[noreturn]] void refuse(const Objection& objection) const;

  std::string path_;
  OutputFormat format_;
  std::string saved_at_;  ///< By the last `save`.
};

}  // namespace headroom
