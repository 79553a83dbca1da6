#include <CLI/CLI.hpp>
#include <deque>

#include "base/failure.h"
#include "cli/command.h"

namespace floodmark::cli {
namespace {

struct BoundFlag {
  const Flag* flag;
  CLI::Option* option;
  CLI::Option* negation;  // A switch's --no-NAME.
};

struct Parsed {
  Command command;
  CLI::App* app;
  std::vector<BoundFlag> flags;
};

std::string variable_of(const Flag& flag) {
  std::string name = "FLOODMARK_" + replace_all(flag.name, "-", "_");
  std::ranges::transform(name, name.begin(),
                         [](char c) { return is_lower(c) ? static_cast<char>(c - 'a' + 'A') : c; });
  return name;
}

BoundFlag add_flag(CLI::App& app, const Flag& flag) {
  const std::string name = "--" + flag.name;
  BoundFlag bound{&flag, nullptr, nullptr};
  if (flag.value.empty()) {
    bound.option = app.add_flag(name)->disable_flag_override();
    bound.negation = app.add_flag("--no-" + flag.name)->group("");
  } else {
    bound.option = app.add_option(name)->type_name(flag.value)->allow_extra_args(false);
    if (flag.use == kRepeatable) bound.option->multi_option_policy(CLI::MultiOptionPolicy::TakeAll);
  }
  bound.option->description(flag.help + (flag.use == kRequired ? " (required)" : ""));
  bound.option->group(flag.help.empty() ? "" : flag.group);
  return bound;
}

// The command line takes precedence over the environment.
Names values_of(const BoundFlag& bound) {
  if (bound.negation != nullptr && bound.negation->count() > 0) return {};
  if (bound.option->count() > 0) return bound.option->results();
  for (const std::string& variable : {variable_of(*bound.flag), bound.flag->other_variable}) {
    const char* value = variable.empty() ? nullptr : std::getenv(variable.c_str());
    if (value == nullptr || *value == '\0') continue;
    if (!bound.flag->value.empty()) return {value};
    constexpr std::array<std::string_view, 6> kAnswers = {"0", "false", "no", "1", "true", "yes"};
    return choose("value of " + variable, value, kAnswers) < kAnswers.size() / 2 ? Names{}
                                                                                 : Names{value};
  }
  return {};
}

void apply(const BoundFlag& bound, Invocation& invocation, bool has_run_file) {
  const Flag& flag = *bound.flag;
  const Names values = values_of(bound);
  if (bound.option->count() > 0) invocation.typed.insert(flag.name);
  if (values.empty() && flag.use == kRequired && !has_run_file)
    refuse("--{} is required. Give it, or set {}.", flag.name, variable_of(flag));
  for (const std::string& value : values) options::set(flag, value);
}

// An argument that is not a flag is never repeated, since it may be part of a password.
void refuse_extras(const Names& extras, const Parsed& parsed) {
  if (extras.empty()) return;
  const std::string flag = extras[0].substr(0, extras[0].find('='));
  if (!flag.starts_with('-') ||
      !std::ranges::all_of(flag, [](char c) { return is_word_char(c) || c == '-'; })) {
    refuse(
        "there is an argument that belongs to no flag. Put quotes around a value with spaces, or "
        "see --help.");
  }
  Names known;
  for (const Flag& other : parsed.command.flags) known.push_back("--" + other.name);
  const std::string hint = suggestion(flag, known);
  refuse("unknown flag {}.{}", flag, hint.empty() ? " See --help." : hint);
}

// CLI11 would reflow the examples in a footer.
class Help : public CLI::Formatter {
 public:
  explicit Help(Names examples) : examples_(std::move(examples)) { column_width(kFlagWidth); }

  std::string make_help(const CLI::App* app, std::string name,
                        CLI::AppFormatMode mode) const override {
    std::string text(trim(CLI::Formatter::make_help(app, std::move(name), mode)));
    text += examples_.empty() ? "\n" : "\n\nExamples:\n";
    for (const std::string& example : examples_)
      text += "  " + replace_all(example, "\n", "\n  ") + "\n";
    return text + "\nEach flag can also be set by a variable: --dest-uri by FLOODMARK_DEST_URI.\n";
  }

 private:
  static constexpr std::size_t kFlagWidth = 44;

  Names examples_;
};

[[noreturn]] void refuse_command(const CLI::App& app) {
  const CLI::App& level = app.get_subcommands().empty() ? app : *app.get_subcommands()[0];
  Names known;
  for (const CLI::App* command : level.get_subcommands({})) known.push_back(command->get_name());
  const Names extras = app.remaining(true);
  refuse("a command is needed.{} Use one of: {}; or see --help.",
         extras.empty() ? "" : suggestion(extras[0], known), join(known));
}

}  // namespace

int run_command_line(const std::vector<std::string>& arguments, const Context& context) {
  Invocation invocation{.context = context};
  invocation.context.on_warning = [](const std::string& message) { say("warning: " + message); };
  CLI::App app("Copies tables between databases, files and lakes, reading only what changed.",
               "floodmark");
  app.allow_extras();
  app.require_subcommand(0, 1);
  app.set_version_flag("--version", "floodmark " FLOODMARK_VERSION);
  app.formatter(std::make_shared<Help>(
      Names{"floodmark ingest --source-uri sqlite:///shop.db --source-table orders",
            "floodmark discover --source-uri sqlite:///shop.db --yaml shop.yaml",
            "floodmark run shop.yaml", "floodmark verify shop.yaml"}));

  std::deque<Parsed> all;
  for (const Command& command : all_commands(invocation)) {
    const std::string group(command.group.name);
    CLI::App* parent = group.empty() ? &app : app.get_subcommand_no_throw(group);
    if (parent == nullptr) {
      parent = app.add_subcommand(group, std::string(command.group.help));
      parent->formatter(std::make_shared<Help>(command.examples));
    }

    Parsed& parsed = all.emplace_back(command, parent->add_subcommand(command.name, command.help));
    parsed.app->formatter(std::make_shared<Help>(command.examples));
    if (!command.argument.empty())
      parsed.app->add_option(command.argument, invocation.argument, command.argument_help)
          ->type_name("");
    for (const Flag& flag : parsed.command.flags)
      parsed.flags.push_back(add_flag(*parsed.app, flag));
  }
  try {
    app.parse(Names(arguments.rbegin(), arguments.rend()));
  } catch (const CLI::Success& request) {
    return app.exit(request);
  } catch (const CLI::ParseError& error) {
    refuse("{}. See --help.", error.what());
  }

  const auto chosen =
      std::ranges::find_if(all, [](const Parsed& parsed) { return parsed.app->parsed(); });
  if (chosen == all.end()) refuse_command(app);
  refuse_extras(app.remaining(true), *chosen);
  const bool has_run_file = chosen->command.argument_has_flags && !invocation.argument.empty();
  for (const BoundFlag& bound : chosen->flags) apply(bound, invocation, has_run_file);
  invocation.flags = chosen->command.flags;
  return chosen->command.run(invocation);
}

}  // namespace floodmark::cli
