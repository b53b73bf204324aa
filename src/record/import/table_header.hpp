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
  benchmark,
  set,
  trans,
  tensor_cores,
  tile_rows,
  tile_cols,
  k_splits,
  parameters,
  weights,
  passes,
  looped,
  partial,
  profile,
  remark,
  skip,
  unknown
};

struct AttributeColumn {
  std::size_t index = 0;
  Attribute attribute = Attribute::unknown;
  bool is_parameter = false;  ///< It is unknown, and may set the work, unlike "stddev".
};

struct TableHeader {
  Cells names{};
  std::size_t own = 0;  ///< The names after these come from headings, or from the format.
  std::vector<SizeColumn> sizes{};
  std::vector<FigureColumn> amounts{};  ///< Operations, bytes and the clock: shared by all series.
  std::vector<Series> series{};
  std::vector<AttributeColumn> attributes{};
  bool bytes_are_a_buffer = false;  ///< The column is a size, so a copy moves twice as much.
};

/// Columns whose names say nothing are `unknown`, unless the table has no times or rates at all:
/// then those that hold a number in `first_row`, and are no parameters, are series.
TableHeader understand_header(Cells names, const Cells& first_row, std::size_t own,
                              const ImportHints& hints);

/// Whether the name is of a peak, a deviation or the like.
bool is_derived(const std::string& name);

/// Whether a cell above a table says something of its rows, unlike "driver version".
bool may_head_rows(const std::string& label);

/// The number and the unit, without the marks of "~1032" and "205.4*".
WrittenQuantity quantity_of(std::string_view cell);

bool is_figure(std::string_view cell);

}  // namespace headroom::importing
