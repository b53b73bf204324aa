#include "record/import/naming.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "headroom/error.hpp"
#include "model/parse.hpp"
#include "model/quantity_text.hpp"
#include "model/text.hpp"

namespace headroom::importing {
namespace {

/// BLAS puts a letter for the type before the routine, and a library puts its name before that.
std::optional<DType> blas_type(std::string_view prefix) {
  if (prefix.starts_with("cublas")) prefix.remove_prefix(6);
  if (prefix == "c" || prefix == "z")
    return prefix == "c" ? DType::complex_f32 : DType::complex_f64;
  if (prefix == "h") return DType::f16;
  if (prefix == "s") return DType::f32;
  return prefix == "d" ? std::optional(DType::f64) : std::nullopt;
}

}  // namespace

std::vector<std::string> name_words(std::string_view name) {
  const std::string lower = lowercase(name);
  std::vector<std::string> words;
  bool in_word = false;
  for (std::size_t i = 0; i < lower.size(); ++i) {
    const char c = lower[i];
    const bool is_per_second = c == '/' && lower.compare(i, 2, "/s") == 0 && in_word;
    const bool belongs = is_letter(c) || is_digit(c) || is_per_second || (c & 0x80) != 0;
    if (belongs && !in_word) words.emplace_back();
    if (belongs) words.back() += c;
    in_word = belongs;
  }
  return words;
}

bool is_among(std::string_view vocabulary, const std::string& word) {
  for (std::size_t at = 0; (at = vocabulary.find(word, at + 1)) != std::string_view::npos;) {
    if (vocabulary[at - 1] == ' ' && vocabulary.substr(at + word.size()).starts_with(' '))
      return true;
  }
  return false;
}

std::optional<DType> dtype_among_words(const std::string& word) {
  const auto type = dtype_named(word);
  if (!type || bits_of(*type) < 8 || type == DType::i32 || is_complex(*type) ||
      is_among(" e5 f8 float8 ", word)) {
    return std::nullopt;
  }
  return type;
}

Problem problem_named(std::string_view name) {
  // In order of precedence: "gemm_transposed" is a GEMM.
  constexpr std::pair<std::string_view, Op> routines[] = {
      {"gemm", Op::gemm},           {"matmul", Op::gemm}, {"gemv", Op::gemv},  {"matvec", Op::gemv},
      {"transpose", Op::transpose}, {"copy", Op::copy},   {"memcpy", Op::copy}};
  const auto words = name_words(name);
  Problem problem;
  for (const auto& [routine, op] : routines) {
    for (const std::string_view word : words) {
      if (problem.op != Op::custom || !contains(word, routine)) continue;
      problem.op = op;
      problem.dtype = blas_type(word.substr(0, word.find(routine)));
    }
  }
  for (const std::string& word : words) {
    if (const auto type = dtype_among_words(word); type && word != "single") {
      problem.dtype = type;
      break;
    }
  }
  return problem;
}

bool names_host_transfer(std::string_view name) {
  constexpr std::string_view ways[] = {"h2d",          "d2h",          "htod",       "dtoh",
                                       "hosttodevice", "devicetohost", "hosttogpu",  "gputohost",
                                       "pinnedto",     "topinned",     "pageableto", "topageable",
                                       "cputogpu",     "gputocpu"};
  const std::string letters = lowercase(name);
  std::string joined_up = letters;
  std::erase_if(joined_up, [](char c) { return !is_letter(c); });
  return std::ranges::any_of(ways, [&](std::string_view way) {
    // The short forms must start a word: "depth2d" is no transfer, but "CopyH2D" is.
    if (way.size() > 4) return contains(joined_up, way);
    const std::size_t at = letters.find(way);
    return at != std::string::npos &&
           (at == 0 || !is_letter(letters[at - 1]) || name[at] != way[0]);
  });
}

std::optional<SizeSlot> size_slot(std::string_view name) {
  constexpr std::pair<std::string_view, SizeSlot> names[] = {
      {"m", SizeSlot::rows},           {"rows", SizeSlot::rows},      {"nrows", SizeSlot::rows},
      {"height", SizeSlot::rows},      {"n", SizeSlot::cols},         {"cols", SizeSlot::cols},
      {"ncols", SizeSlot::cols},       {"columns", SizeSlot::cols},   {"width", SizeSlot::cols},
      {"k", SizeSlot::depth},          {"", SizeSlot::whole},         {"shape", SizeSlot::whole},
      {"mnk", SizeSlot::whole},        {"mxnxk", SizeSlot::whole},    {"mxn", SizeSlot::whole},
      {"nxn", SizeSlot::whole},        {"mn", SizeSlot::whole},       {"nk", SizeSlot::whole},
      {"elements", SizeSlot::whole},   {"length", SizeSlot::whole},   {"order", SizeSlot::whole},
      {"shapemxnxk", SizeSlot::whole}, {"shapemnk", SizeSlot::whole}, {"area", SizeSlot::area}};
  constexpr std::string_view padding[] = {"size",      "sizes",      "matrix", "dim",   "dims",
                                          "dimension", "dimensions", "num",    "array", "problem",
                                          "vector",    "x",          "io",     "best"};
  const auto words = name_words(name);
  if (words.empty() || (words.size() == 1 && words.front() == "x")) return std::nullopt;
  std::string rest;
  for (const std::string& word : words) {
    if (std::ranges::count(padding, word) == 0) rest += word;
  }
  for (const auto& [known, slot] : names) {
    if (rest == known) return slot;
  }
  return std::nullopt;
}

void NamedSizes::set(SizeSlot slot, std::string_view text) {
  // Between digits, a comma is more often a mark of thousands than a separator of sizes.
  const auto is_whole = [](std::optional<double> n) { return n && *n == std::floor(*n); };
  const bool is_shape = text.find_first_of("xX*^([\xC3") != std::string_view::npos ||
                        (contains(text, ",") && !is_whole(number_in(text)));
  slots_.at(static_cast<std::size_t>(slot)) =
      is_shape ? parse_tensor_shape(text) : Shape{parse_size(text)};
}

void NamedSizes::apply_to(Problem& problem, const Shape& given) const {
  auto [rows, cols, depth, area, whole] = slots_;
  // Beside n and k, the "batch" of a language model is the rows of its activations.
  if (rows.empty() && !cols.empty() && !depth.empty() && given.empty()) {
    if (problem.batch == 0) throw InputError("it has n and k, but no m; add --shape MxNxK");
    rows = {std::exchange(problem.batch, 1)};
  }
  Shape shape;
  const bool is_named = !rows.empty() || !cols.empty() || !depth.empty();
  const std::array named{&rows, &cols, &depth};
  for (std::size_t i = 0; is_named && i < named.size(); ++i) {
    shape.insert(shape.end(), named.at(i)->begin(), named.at(i)->end());
    if (named.at(i)->empty() && given.size() > std::max<std::size_t>(i, 1))
      shape.push_back(given[i]);
  }
  if (shape.empty()) shape = whole;
  if (shape.empty() && !area.empty()) shape = {parse_size(std::to_string(std::sqrt(area[0])))};
  if (shape.size() == 3 && problem.op == Op::custom) problem.op = Op::gemm;
  if (!shape.empty()) problem.shape = std::move(shape);
}

std::string benchmark_label(std::string_view name, NamedSizes& sizes) {
  constexpr std::string_view settings =
      " iterations repeats min_time min_warmup_time real_time manual_time process_time ";
  std::vector<std::string> arguments;
  std::vector<std::string> label;
  for (const std::string_view part : split(name, '/')) {
    const std::string key(part.substr(0, part.find(':')));
    const std::string_view value = part.substr(std::min(key.size() + 1, part.size()));
    if (const auto slot = number_in(value) >= 1 ? size_slot(key) : std::nullopt) {
      sizes.set(*slot, value);
    } else if (!label.empty() && number_in(part) >= 1 && arguments.size() < 3) {
      arguments.emplace_back(part);
    } else if (!is_among(settings, key)) {
      label.emplace_back(part);
    }
  }
  if (!arguments.empty()) sizes.set(SizeSlot::whole, joined(arguments, "x"));
  return joined(label, "/");
}

}  // namespace headroom::importing
