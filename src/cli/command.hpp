#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

namespace CLI {
class App;
}

namespace headroom::cli {

enum class ExitStatus { done = 0, failed = 1, bad_input = 2, unavailable = 3 };

/// A flag's value as it was typed; absent if the flag was not given.
using Argument = std::optional<std::string>;

/// The part of CLI11 that commands use. It keeps CLI11, which is very slow to compile, in one file.
///
/// A name without dashes is positional. The variables that options fill must outlive the parse:
/// keep them in a shared_ptr that the action holds.
class Command {
 public:
  using Action = std::function<ExitStatus()>;

  /// `examples` are whole command lines, shown at the end of the help.
  Command add_command(const std::string& name, const std::string& description,
                      const std::vector<std::string>& examples);

  void add_option(const std::string& name, const std::string& value_name, Argument& value,
                  const std::string& help);
  /// A repeatable flag, or any number of positionals.
  void add_option(const std::string& name, const std::string& value_name,
                  std::vector<std::string>& values, const std::string& help);
  void add_flag(const std::string& name, bool& value, const std::string& help);

  /// How many words, from this one on, are for another program; 0 if this one is not.
  using Claim = std::function<std::size_t(const std::string& word)>;
  /// Words for another program, exactly as they were typed: all that follows `--`, and before it
  /// whatever `claim` takes. Only for a command directly below the program.
  void add_passed_words(const std::string& name, std::vector<std::string>& words,
                        const std::string& help, Claim claim = {});

  /// What to do when this is the last command named. It may throw headroom::Error.
  void on_run(Action action);

  /// Lets `define` add to the program, parses the arguments and runs the action that they choose.
  static ExitStatus run_program(int argc, const char* const* argv, const std::string& description,
                                const std::vector<std::string>& examples,
                                const std::function<void(Command)>& define);

 private:
  struct Parse;
  Command(CLI::App& app, Parse& parse) : app_(&app), parse_(&parse) {}

  CLI::App* app_;
  Parse* parse_;
};

}  // namespace headroom::cli
