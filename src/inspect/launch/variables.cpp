#include "inspect/launch/variables.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "model/format.hpp"
#include "model/parse.hpp"

namespace headroom::inspect {
namespace {

/// The name, if "NAME=" comes next.
std::string_view take_assignment(Scanner& scanner) {
  Scanner ahead = scanner;
  const std::string_view name = ahead.take_name();
  if (name.empty() || ahead.at("==") || !ahead.take("=")) return {};
  scanner = ahead;
  return name;
}

void append_variables(const UserText& set, std::vector<Variable>& variables) {
  Scanner scanner(set.text);
  do {
    const std::string name(take_assignment(scanner));
    const Scanner start = scanner;
    for (Scanner ahead = scanner; !scanner.at_end() && take_assignment(ahead).empty();) {
      scanner.take_token();
      ahead = scanner;
    }
    std::string_view values = scanner.since(start);
    if (values.ends_with(',') || values.ends_with(';')) values.remove_suffix(1);
    if (name.empty() || values.empty()) {
      throw InputError(in_quotes(set.text) +
                       " sets nothing; write it like n=1024, n=1024,8192 or n=256:8192:x2");
    }
    if (is_reserved(name)) {
      throw InputError(in_quotes(name) + " has a meaning of its own; choose another name");
    }
    if (std::ranges::count(variables, name, &Variable::name) > 0) {
      throw InputError(
          fmt::format("{} is set twice; list its values once, between commas", in_quotes(name)));
    }
    if (variables.size() == max_variables) {
      throw InputError(fmt::format("there are more than {} variables", max_variables));
    }
    variables.push_back({name, {std::string(values), set.origin + " " + name}});
  } while (!scanner.at_end());
}

/// An expression, or a size as the other commands take it: "4k", "1e6", "1,024".
Scalar single_value(std::string_view text, const Bindings& bindings) {
  if (contains(text, ",") && !contains(text, "(")) return integer_scalar(parse_size(text));
  if (!text.empty() && Scanner(text).take_number() == text) {
    const std::string lower = lowercase(text);
    const bool is_power = contains(lower, "e") && lower.find_first_of("-.fx") == std::string::npos;
    if (is_power || lower.find_first_of("kmg") != std::string::npos) {
      return integer_scalar(parse_size(text));
    }
  }
  return evaluate(text, bindings);
}

void append_range(std::string_view text, const Bindings& bindings, std::vector<Binding>& values) {
  const auto require = [&](bool holds, const char* fault) {
    if (holds) return;
    throw InputError(fmt::format("{} {}; write it like 0:4096:512 (first:last:step) or 256:8192:x2",
                                 in_quotes(text), fault));
  };
  const auto whole = [&](std::string_view part) {
    const Scalar value = single_value(part, bindings);
    require(!value.is_real(), "is not a range of whole numbers");
    return value.integer;
  };
  const auto parts = split_outside_brackets(text, ':');
  require(parts.size() <= 3, "is not a range");
  const std::int64_t first = whole(parts[0]);
  const std::int64_t last = whole(parts[1]);
  require(first <= last, "ends before it starts");

  const std::string_view stride = parts.size() == 3 ? parts[2] : "";
  const bool multiplies =
      stride.starts_with('*') || (stride.size() > 1 && stride[0] == 'x' && is_digit(stride[1]));
  const std::int64_t step = parts.size() == 3 ? whole(stride.substr(multiplies ? 1 : 0))
                                              : std::max<std::int64_t>(first, 1);
  require(multiplies ? step > 1 && first > 0 : step > 0, "has a step that never advances");
  for (std::int64_t value = first; value <= last && values.size() <= max_races;) {
    values.emplace_back(integer_scalar(value));
    if (multiplies ? __builtin_mul_overflow(value, step, &value)
                   : __builtin_add_overflow(value, step, &value)) {
      break;
    }
  }
}

/// It stops soon after `max_races` values.
std::vector<Binding> values_of(std::string_view text, const Bindings& bindings) {
  std::vector<Binding> values;
  for (const std::string_view item :
       contains(text, "(") ? split_outside_brackets(text, ',') : split_list(text)) {
    Scanner scanner(item);
    if (const auto type = take_type(scanner, bindings); type && scanner.at_end()) {
      values.emplace_back(*type);
    } else if (split_outside_brackets(item, ':').size() >
               split_outside_brackets(item, '?').size()) {
      append_range(item, bindings, values);
    } else {
      values.emplace_back(single_value(item, bindings));
    }
  }
  return values;
}

Variable take_independent(std::vector<Variable>& waiting) {
  const auto found = std::ranges::find_if(waiting, [&](const Variable& variable) {
    return std::ranges::none_of(names_in(variable.values.text), [&](const std::string& name) {
      return std::ranges::count(waiting, name, &Variable::name) > 0;
    });
  });
  if (found == waiting.end()) {
    throw InputError(waiting.front().values.origin +
                     ": its value depends on a variable that depends on itself; give a number");
  }
  Variable variable = std::move(*found);
  waiting.erase(found);
  return variable;
}

}  // namespace

std::string Setting::text() const {
  std::vector<std::string> parts;
  parts.reserve(names.size());
  for (const std::string& name : names) parts.push_back(name + "=" + text_of(bindings.at(name)));
  return joined(parts, " ");
}

std::vector<Variable> parse_variables(const std::vector<UserText>& sets) {
  std::vector<Variable> variables;
  for (const UserText& set : sets) {
    set.read([&](std::string_view) { append_variables(set, variables); });
  }
  return variables;
}

std::vector<Setting> settings_of(std::vector<Variable> variables, const Bindings& constants) {
  std::vector<Setting> settings{{.bindings = constants}};
  while (!variables.empty()) {
    const Variable variable = take_independent(variables);
    std::vector<Setting> longer;
    for (const Setting& setting : settings) {
      const auto values = variable.values.read(
          [&](std::string_view text) { return values_of(text, setting.bindings); });
      if (longer.size() + values.size() > max_races) {
        throw InputError(
            fmt::format("{}: the variables make more than {} combinations; give "
                        "fewer values, or a larger step",
                        variable.values.origin, with_commas(max_races)));
      }
      std::set<std::string> seen;
      for (const Binding& value : values) {
        if (!seen.insert(text_of(value)).second) continue;
        longer.emplace_back(setting).bindings.emplace(variable.name, value);
      }
    }
    const auto is_variable = [&](const auto& name) {
      return settings[0].bindings.contains(name) && !constants.contains(name);
    };
    if (longer.size() > settings.size() ||
        std::ranges::none_of(names_in(variable.values.text), is_variable)) {
      for (Setting& setting : longer) setting.names.push_back(variable.name);
    }
    settings = std::move(longer);
  }
  return settings;
}

}  // namespace headroom::inspect
