#include "base/failure.h"
#include "cli/command.h"

namespace floodmark::cli {
namespace {

// Returns a group's subcommands, or the top-level commands if `group` is empty.
Names words_after(const std::vector<Command>& commands, const std::string& group) {
  Names words;
  for (const Command& command : commands) {
    const std::string word(group.empty() && !command.group.name.empty() ? command.group.name
                                                                        : command.name);
    if ((group.empty() || command.group.name == group) && !contains(words, word))
      words.push_back(word);
  }
  return words;
}

// Returns a function for both shells. Given the first two words and the one before the cursor, it
// sets `offered`, and `files` if a file name fits.
std::string chooser(const std::vector<Command>& commands) {
  std::string cases;
  std::set<std::string> groups;
  for (const Command& command : commands) {
    std::string values;
    Names flags = {"--help"};
    for (const Flag& flag : command.flags) {
      if (flag.help.empty()) continue;
      flags.push_back("--" + flag.name);
      if (flag.value.empty()) continue;
      values += fmt::format(
          "        --{}) {} ;;\n", flag.name,
          flag.value == "FILE" ? "files=1" : fmt::format("offered='{}'", join(flag.choices, " ")));
    }
    const bool takes_file = command.argument == "FILE";
    if (command.argument == "SHELL") flags.insert(flags.end(), {"bash", "zsh"});
    cases +=
        fmt::format("    '{}'*)\n      case $3 in\n{}        *) offered='{}'{} ;;\n      esac ;;\n",
                    trim(std::string(command.group.name) + " " + command.name), values,
                    trim(join(flags, " ")), takes_file ? " files=1" : "");
    if (!command.group.name.empty()) groups.emplace(command.group.name);
  }
  for (const std::string& group : groups)
    cases +=
        fmt::format("    '{} ') offered='{}' ;;\n", group, join(words_after(commands, group), " "));
  return fmt::format(
      "_floodmark_choose() {{\n  case \"$1 $2\" in\n{}    ' ') offered='{} --help --version' ;;\n  "
      "esac\n}}\n",
      cases, join(words_after(commands, ""), " "));
}

constexpr std::string_view kBash = R"sh(
_floodmark() {
  local offered='' files='' current=${COMP_WORDS[COMP_CWORD]}
  local before=("${COMP_WORDS[@]:0:COMP_CWORD}")
  _floodmark_choose "${before[1]-}" "${before[2]-}" "${COMP_WORDS[COMP_CWORD - 1]}"
  if [[ -n $files && $current != -* ]]; then
    compopt -o filenames 2>/dev/null
    mapfile -t COMPREPLY < <(compgen -f -- "$current")
  else
    mapfile -t COMPREPLY < <(compgen -W "$offered" -- "$current")
  fi
}
complete -F _floodmark floodmark
)sh";

// This works both when sourced and from a file named _floodmark in the fpath.
constexpr std::string_view kZsh = R"sh(
_floodmark() {
  local offered='' files=''
  local -a before=("${(@)words[1,CURRENT - 1]}")
  _floodmark_choose "${before[2]-}" "${before[3]-}" "${before[-1]}"
  if [[ -n $files && $PREFIX != -* ]]; then
    _files
  else
    compadd -- ${=offered}
  fi
}
if [[ ${funcstack[1]-} == _floodmark ]]; then _floodmark "$@"; else compdef _floodmark floodmark; fi
)sh";

int print_script(Invocation& invocation) {
  constexpr std::array<std::string_view, 2> kShells = {"bash", "zsh"};
  const bool is_zsh = choose("shell", invocation.argument, kShells) == 1;
  fmt::print("{}{}{}", is_zsh ? "#compdef floodmark\n" : "", chooser(all_commands(invocation)),
             is_zsh ? kZsh : kBash);
  return kExitDone;
}

}  // namespace

Command completion_command() {
  return {.name = "completion",
          .help = "Print the script that completes commands and flags in a shell",
          .run = print_script,
          .examples = {"source <(floodmark completion bash)", "source <(floodmark completion zsh)"},
          .argument = "SHELL",
          .argument_help = "bash or zsh"};
}

}  // namespace floodmark::cli
