#include <algorithm>
#include <utility>

#include "model/parse.hpp"
#include "model/text.hpp"
#include "record/import/log_line.hpp"
#include "record/import/naming.hpp"
#include "record/import/readers.hpp"

// MAGMA's testers print the sizes, then "rate (time)" for each library, then errors and a verdict:
//
//   %   M     N     K   MAGMA Gflop/s (ms)  cuBLAS Gflop/s (ms)   CPU Gflop/s (ms)  MAGMA error
//    1088  1088  1088   2205.31 (   1.17)    3728.02 (   0.69)     ---   (  ---  )    1.1e-08  ok
namespace headroom::importing {
namespace {

using Words = std::vector<std::string_view>;

struct Library {
  std::string impl{};
  WrittenUnit rate{};
  double time_scale = 1;
};

struct Header {
  std::vector<std::string> leading{};  ///< "m", "n", "k", "batchcount", "trans".
  std::vector<Library> libraries{};
};

/// What the lines above a table say about it.
struct Preamble {
  std::optional<Problem> routine{};
  std::optional<Layout> layout{};
};

std::optional<Header> header_in(std::string_view lower) {
  const Words words = words_of(lower.substr(lower.starts_with('%') ? 1 : 0));
  Header header;
  for (std::size_t i = 2; i + 1 < words.size(); ++i) {
    const std::string_view next = words[i + 1];
    if (!next.starts_with('(') || !next.ends_with(')')) continue;
    const auto rate = unit_named(words[i]);
    const auto time = unit_named(next.substr(1, next.size() - 2));
    if (!rate || !is_rate(rate->dimension) || !time || time->dimension != Dimension::time) continue;
    if (header.libraries.empty()) header.leading.assign(words.data(), &words[i - 1]);
    header.libraries.push_back({std::string(words[i - 1]), *rate, time->scale});
  }
  const bool has_size = std::count(header.leading.begin(), header.leading.end(), "n") > 0;
  return has_size ? std::optional(std::move(header)) : std::nullopt;
}

/// People paste a GEMM's rows alone. Its arithmetic tells them from any other table's.
std::optional<Header> header_implied_by(std::string_view row) {
  const Words halves = split(row.substr(0, row.find(')')), '(');
  const Words words = words_of(halves.front());
  if (halves.size() != 2 || words.size() != 4) return std::nullopt;
  double flops = 2;
  for (std::size_t i = 0; i < 3; ++i) flops *= number_in(words[i]).value_or(0);
  const auto rate = printed_in(words.back());
  const auto time = printed_in(halves.back());
  if (!rate || !time || !agree(time->scaled(1e-3), {flops / 1e9 / rate->value, rate->error}))
    return std::nullopt;
  switch (std::ranges::count(row, '(')) {
    case 1:
      return header_in("m n k gpu gflop/s (ms)");
    case 3:
      return header_in("m n k magma gflop/s (ms) cublas gflop/s (ms) cpu gflop/s (ms)");
    default:
      return std::nullopt;
  }
}

void read_preamble(std::string_view lower, Preamble& preamble) {
  const auto letter = [&](std::string_view label) -> std::string {
    const std::string_view value = text_after(lower, label);
    return value.empty() ? "" : value.starts_with('n') ? "n" : "t";
  };
  if (const Words name = words_of(text_after(lower, "testing_")); !name.empty()) {
    preamble = {.routine = problem_named(name.front())};
    if (!preamble.routine->dtype) {
      preamble.routine->dtype = problem_named(std::string(name.front(), 0, 1) + "gemm").dtype;
    }
  }
  const bool is_complex_routine =
      preamble.routine && is_complex(preamble.routine->dtype.value_or(DType::f32));
  if (is_complex_routine || contains(lower, "uplo = ")) {
    throw ImportStopped(
        "MAGMA's complex, symmetric and triangular routines are not supported; give a row's work "
        "with --flops, --bytes and --time");
  }
  if (contains(lower, "trans")) {
    const auto layout =
        from_name<Layout>(letter("trans = ") + letter("transa = ") + letter("transb = "));
    if (layout) preamble.layout = layout;
  }
}

Op op_of(const Header& header, const Preamble& preamble) {
  if (preamble.routine) return preamble.routine->op;
  const auto has = [&](const char* name) {
    return std::count(header.leading.begin(), header.leading.end(), name) > 0;
  };
  const Library& last = header.libraries.back();
  if (last.impl == "inplace") return Op::transpose;
  const bool is_blas = last.rate.dimension == Dimension::flop_rate && last.time_scale < 1;
  if (!is_blas || !has("m")) return Op::custom;
  return has("k") ? Op::gemm : Op::gemv;
}

/// A transposed element is read and written, so a rate and its time give its size.
std::optional<DType> type_moved(const Reading& reading) {
  const Shape& shape = reading.row.problem.shape;
  if (!reading.time || !reading.bandwidth || shape.size() != 2) return std::nullopt;
  const double moves = 2 * static_cast<double>(shape[0]) * static_cast<double>(shape[1]);
  const Printed size{reading.bandwidth->value * reading.time->value / moves,
                     reading.bandwidth->error + reading.time->error};
  const bool is_f32 = agree(size, {size_of(DType::f32), 0});
  if (is_f32 == agree(size, {size_of(DType::f64), 0})) return std::nullopt;
  return is_f32 ? DType::f32 : DType::f64;
}

/// One verdict may cover several libraries; their errors then show which failed.
void apply_verdict(const Words& words, std::vector<Reading>& readings) {
  const auto says = [&](const char* word) { return std::count(words.begin(), words.end(), word); };
  if (!says("ok") && !says("failed")) return;
  std::vector<double> errors;
  for (const std::string_view word : words) {
    if (const auto error = number_in(word)) errors.push_back(*error);
  }
  std::vector<Result*> rows;
  for (Reading& reading : readings) {
    if (!reading.row.verified && reading.row.impl != "cpu") rows.push_back(&reading.row);
  }
  for (std::size_t i = 0; i < rows.size(); ++i) {
    const bool is_cleared = errors.size() == rows.size() &&
                            errors[i] * 2 < *std::max_element(errors.begin(), errors.end());
    rows[i]->verified = says("ok") || is_cleared;
  }
}

class MagmaReader {
 public:
  MagmaReader(std::string_view text, std::optional<Header> implied, Importer& importer)
      : importer_(importer), gpu_(importer.read_surroundings(text)), header_(std::move(implied)) {}

  void read_line(const Line& line) {
    const std::string lower = lowercase(trimmed(line.text));
    const Words words = words_of(lower);
    const bool starts_with_size =
        !words.empty() && (number_in(words[0]) || (words.size() > 1 && words[0].size() == 1 &&
                                                   is_letter(words[0][0]) && number_in(words[1])));
    if (header_ && starts_with_size) {
      importer_.attempt(line, [&] { read_row(lower); });
    } else if (auto header = header_in(lower)) {
      header_ = std::move(header);
    } else if (header_ && !lower.starts_with('%') && contains(lower, "( ") && has_digit(lower)) {
      importer_.skip(line, "it does not start with its sizes");
    } else {
      read_preamble(lower, preamble_);
      if (const auto type = read_log_line(line.text).dtype) importer_.mentioned.dtype = type;
    }
  }

 private:
  Reading sizes_in(const Words& words) const {
    Reading reading;
    NamedSizes sizes;
    for (std::size_t i = 0; i < header_->leading.size(); ++i) {
      const std::string& name = header_->leading[i];
      if (const auto slot = size_slot(name)) sizes.set(*slot, words[i]);
      if (name == "batchcount") reading.row.problem.batch = parse_size(words[i]);
    }
    Problem& problem = reading.row.problem;
    sizes.apply_to(problem);
    problem.op = op_of(*header_, preamble_);
    problem.dtype = preamble_.routine ? preamble_.routine->dtype : moved_type_;
    if (problem.op == Op::gemm || problem.op == Op::gemv) problem.layout = preamble_.layout;
    return reading;
  }

  void read_row(std::string_view lower) {
    // Each piece but the last ends in "rate (time"; what comes before that follows the piece
    // before.
    const Words pieces = split(lower, ')');
    if (pieces.size() != header_->libraries.size() + 1) {
      throw InputError("it does not have a rate and a time for each library in the header");
    }
    std::vector<Reading> readings;
    Reading sizes;
    for (std::size_t i = 0; i + 1 < pieces.size(); ++i) {
      const Words halves = split(pieces[i], '(');
      const Words words = words_of(halves.front());
      if (halves.size() != 2 || words.empty() ||
          (i == 0 && words.size() != header_->leading.size() + 1)) {
        throw InputError("its columns do not match the header");
      }
      if (i == 0) sizes = sizes_in(words);
      apply_verdict({words.begin(), words.end() - 1}, readings);
      if (words.back() == "---") continue;
      readings.push_back(reading_of(sizes, header_->libraries[i], words.back(), halves.back()));
    }
    apply_verdict(words_of(pieces.back()), readings);
    if (readings.empty()) throw InputError("it has no rate");
    for (Reading& reading : readings) {
      Problem& problem = reading.row.problem;
      if (problem.op == Op::transpose && !problem.dtype) {
        for (const Reading& other : readings)
          moved_type_ = moved_type_ ? moved_type_ : type_moved(other);
        problem.dtype = moved_type_;
      }
      importer_.add(std::move(reading));
    }
  }

  Reading reading_of(Reading reading, const Library& library, std::string_view rate_text,
                     std::string_view time_text) {
    const auto rate = printed_in(rate_text);
    const auto time = printed_in(time_text);
    if (!rate) throw InputError(in_quotes(rate_text) + " is not a rate above zero");
    const bool is_flops = library.rate.dimension == Dimension::flop_rate;
    (is_flops ? reading.flop_rate : reading.bandwidth) = rate->scaled(library.rate.scale);
    if (time) reading.time = time->scaled(library.time_scale);
    reading.row.impl = library.impl == "gpu" ? "magma" : library.impl;
    reading.row.device = library.impl == "cpu" ? importer_.cpu_index() : gpu_;
    return reading;
  }

  Importer& importer_;
  std::size_t gpu_;
  Preamble preamble_;
  std::optional<Header> header_;
  std::optional<DType> moved_type_;
};

}  // namespace

bool read_magma_table(std::string_view text, Importer& importer) {
  std::optional<Header> header;
  std::optional<Header> implied;
  Lines lines(text);
  while (const auto line = lines.next()) {
    if (!contains(line->text, "(")) continue;
    header = header_in(lowercase(trimmed(line->text)));
    if (!header) header = implied = header_implied_by(line->text);
    if (header) break;
  }
  const auto first_row = lines.next();
  if (!header || (!implied && first_row && !contains(first_row->text, "("))) return false;
  if (implied)
    importer.note("The rows have no header, and are read as those of MAGMA's GEMM tester.");

  importer.expect_results(lines.count() * header->libraries.size());
  MagmaReader reader(text, std::move(implied), importer);
  lines = Lines(text);
  while (const auto line = lines.next()) reader.read_line(*line);
  return true;
}

}  // namespace headroom::importing
