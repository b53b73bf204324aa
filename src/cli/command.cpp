#include "cli/command.hpp"

#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>
#include <map>
#include <span>
#include <utility>

#include "headroom/error.hpp"
#include "model/spelling.hpp"
#include "model/text.hpp"

namespace headroom::cli {
namespace {

std::string examples_footer(const std::vector<std::string>& examples) {
  std::string footer = "Examples:";
  for (const auto& example : examples) footer += "\n  " + example;
  return footer;
}

// CLI11 takes the next flag as a value, so `--json --suite` would write a file of that name.
std::string checked_value(const std::string& name, const std::string& value) {
  if (value.starts_with("--"))
    throw InputError(name + " needs a value, but " + in_quotes(value) + " follows");
  return value;
}

/// The last command that the arguments named.
CLI::App& chosen_command(CLI::App& app) {
  const auto chosen = app.get_subcommands();
  return chosen.empty() ? app : chosen_command(*chosen.front());
}

/// "headroom bench gemv".
std::string path_of(const CLI::App& command) {
  const CLI::App* parent = command.get_parent();
  return (parent == nullptr ? "" : path_of(*parent) + " ") + command.get_name();
}

std::string see_help(const CLI::App& command) { return "; see '" + path_of(command) + " --help'"; }

/// Empty for a command that has none below it.
std::string list_commands(const CLI::App& parent) {
  std::vector<std::string> names;
  for (const CLI::App* command : parent.get_subcommands({})) names.push_back(command->get_name());
  return joined(names, ", ");
}

[[noreturn]] void refuse_argument(const CLI::App& command, const std::string& argument) {
  const std::string commands = list_commands(command);
  if (argument.starts_with('-') || commands.empty()) {
    std::vector<std::string> flags;
    for (const CLI::Option* option : command.get_options()) flags.push_back(option->get_name());
    const std::string name = argument.substr(0, argument.find('='));  // The rest may be a secret.
    throw InputError("'" + path_of(command) + "' does not take " +
                     in_quotes(name.starts_with('-') ? name : argument) +
                     (name.starts_with('-') ? did_you_mean(name, flags) : "") + see_help(command));
  }
  throw InputError("'" + path_of(command) + "' has no command " + in_quotes(argument) +
                   "; choose from " + commands);
}

[[noreturn]] void refuse_first_extra(const CLI::App& command) {
  for (const std::string& extra : command.remaining()) {
    if (extra != "--") refuse_argument(command, extra);
  }
  const auto below = command.get_subcommands();
  if (below.empty()) refuse_argument(command, "--");
  refuse_first_extra(*below.front());
}

// The survey's flags belong to the program itself, but people put them before any command.
void hand_flags_down(const CLI::App& program, CLI::App& command) {
  if (&command == &program) return;
  for (const CLI::Option* given : program.get_options()) {
    if (given->count() == 0) continue;
    CLI::Option* own = command.get_option_no_throw(given->get_name());
    if (own == nullptr) refuse_argument(command, given->get_name());
    if (own->count() > 0) throw InputError(given->get_name() + " is given twice; keep one");
    own->add_result(given->results())->run_callback();
  }
}

struct PassedWords {
  std::vector<std::string>* words = nullptr;
  Command::Claim claim{};
};
using PassedWordsByCommand = std::map<std::string, PassedWords>;

/// Moves the words for another program aside, since CLI11 would cut "[a,b]" at its comma, drop an
/// empty word and act on "--help". Returns the others.
std::vector<std::string> own_words(std::span<const char* const> rest, const CLI::App& program,
                                   const PassedWordsByCommand& passed_by_command) {
  std::vector<std::string> own;
  const auto move_to = [&](std::vector<std::string>& words, std::size_t count) {
    for (; count > 0 && !rest.empty(); --count, rest = rest.subspan(1)) words.emplace_back(rest[0]);
  };
  const auto length_of_flag = [&](const CLI::App& command) -> std::size_t {
    const CLI::Option* option = rest[0][0] == '-' ? command.get_option_no_throw(rest[0]) : nullptr;
    return option != nullptr && option->get_items_expected_max() > 0 ? 2 : 1;
  };
  while (!rest.empty() && rest[0][0] == '-') move_to(own, length_of_flag(program));
  const auto found = passed_by_command.find(rest.empty() ? "" : lowercase(rest[0]));
  if (found == passed_by_command.end()) {
    move_to(own, rest.size());
    return own;
  }
  const auto& [words, claim] = found->second;
  const CLI::App& command = *program.get_subcommand(found->first);
  move_to(own, 1);
  while (!rest.empty() && rest[0] != std::string_view("--")) {
    const std::size_t claimed = claim ? claim(rest[0]) : 0;
    move_to(claimed > 0 ? *words : own, claimed > 0 ? claimed : length_of_flag(command));
  }
  if (!rest.empty()) rest = rest.subspan(1);
  move_to(*words, rest.size());
  return own;
}

}  // namespace

struct Command::Parse {
  Action chosen{};
  PassedWordsByCommand passed{};
};

Command Command::add_command(const std::string& name, const std::string& description,
                             const std::vector<std::string>& examples) {
  CLI::App* command = app_->add_subcommand(name, description);
  command->group("Commands")->footer(examples_footer(examples));
  return {*command, *parse_};
}

void Command::add_option(const std::string& name, const std::string& value_name, Argument& value,
                         const std::string& help) {
  const CLI::callback_t store = [name, &value](const CLI::results_t& given) {
    value = checked_value(name, given.front());
    return true;
  };
  app_->add_option(name, store, help)->type_name(value_name);
}

void Command::add_option(const std::string& name, const std::string& value_name,
                         std::vector<std::string>& values, const std::string& help) {
  const CLI::callback_t store = [name, &values](const CLI::results_t& given) {
    for (const auto& value : given) values.push_back(checked_value(name, value));
    return true;
  };
  CLI::Option* option = app_->add_option(name, store, help)->type_name(value_name)->take_all();
  if (option->get_positional()) option->expected(1, -1)->allow_extra_args();
}

void Command::add_flag(const std::string& name, bool& value, const std::string& help) {
  app_->add_flag_callback(name, [&value] { value = true; }, help);
}

void Command::add_passed_words(const std::string& name, std::vector<std::string>& words,
                               const std::string& help, Claim claim) {
  parse_->passed[app_->get_name()] = {&words, std::move(claim)};
  app_->footer("After --:\n  " + name + "  " + help + "\n\n" + app_->get_footer());
}

void Command::on_run(Action action) {
  app_->callback([app = app_, parse = parse_, action = std::move(action)] {
    if (app->get_subcommands().empty()) parse->chosen = action;
  });
}

ExitStatus Command::run_program(int argc, const char* const* argv, const std::string& description,
                                const std::vector<std::string>& examples,
                                const std::function<void(Command)>& define) {
  CLI::App program{description, "headroom"};
  program.set_version_flag("--version", "headroom " HEADROOM_VERSION, "Print the version and exit");
  program.require_subcommand(0, 1)->ignore_case()->footer(examples_footer(examples));
  program.get_formatter()->label("SUBCOMMAND", "COMMAND");
  Parse parse;
  define(Command{program, parse});

  const auto words = own_words({argv + std::min(argc, 1), argv + argc}, program, parse.passed);
  try {
    program.parse(std::vector(words.rbegin(), words.rend()));
  } catch (const CLI::Success& help_or_version) {
    program.exit(help_or_version);
    return ExitStatus::done;
  } catch (const CLI::ExtrasError&) {
    refuse_first_extra(program);
  } catch (const CLI::ParseError& error) {
    throw InputError(error.what() + see_help(chosen_command(program)));
  }
  CLI::App& command = chosen_command(program);
  if (!parse.chosen) {
    throw InputError("'" + path_of(command) + "' needs a command; choose from " +
                     list_commands(command));
  }
  hand_flags_down(program, command);
  return parse.chosen();
}

}  // namespace headroom::cli
