#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "headroom/inspection.hpp"
#include "inspect/compile/program.hpp"

namespace headroom::inspect {

/// The text of the lines that some kernels were compiled from. The named file comes first.
class Sources {
 public:
  Sources() = default;
  Sources(const Program& program, const std::set<std::string>& symbols);

  const std::vector<SourceFile>& files() const { return files_; }
  /// Absent for a place with no line.
  std::optional<SourceLine> line_at(ptx::Place place) const;
  /// "my.cu:12".
  std::string text_of(ptx::Place place) const;

 private:
  std::vector<SourceFile> files_;
  std::map<int, std::size_t> indices_;
};

}  // namespace headroom::inspect
