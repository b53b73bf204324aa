#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include "record/import/hints.hpp"
#include "record/import/lines.hpp"
#include "record/import/naming.hpp"

// What the columns of a person's own table hold, going by their names.
namespace headroom::importing {

struct SizeColumn {
  std::size_t index = 0;
  SizeSlot slot = SizeSlot::whole;
};

/// A time, a rate, or an amount of work.
struct FigureColumn {
  std::size_t index = 0;
  /// Absent where the header has none. A cell may still bring its own.
  std::optional<WrittenUnit> unit{};
  bool is_time = false;
};

/// The columns of one implementation, such as "cuBLAS ms" and "cuBLAS TFLOPS". It gives one result
/// a row.
struct Series {
  std::string label{};
  std::vector<FigureColumn> figures{};
};

enum class Attribute {
  op,
  dtype,
  accumulate,
  layout,
  timing,
  impl,
  kernel,
  device,
  batch,
  weight_dtype,
  output_dtype,
  lda,
  ldb,
  ldc,
  unknown
};

struct AttributeColumn {
  std::size_t index = 0;
  Attribute attribute = Attribute::unknown;
};

struct TableHeader {
  Cells names{};
  std::vector<SizeColumn> sizes{};
  std::vector<FigureColumn> amounts{};  ///< Operations, bytes and the clock: shared by all series.
  std::vector<Series> series{};
  std::vector<AttributeColumn> attributes{};
  bool bytes_are_a_buffer = false;  ///< The column is a size, so a copy moves twice as much.
};

/// Columns whose names say nothing are `unknown`, unless the table has no times or rates at all:
/// then each that holds a number in `first_row` is a series.
TableHeader understand_header(Cells names, const Cells& first_row, const ImportHints& hints);

/// Whether an `unknown` column may set the work, unlike "stddev" or the number of a repetition.
bool may_be_parameter(const std::string& name);

bool is_figure(std::string_view cell);

}  // namespace headroom::importing
