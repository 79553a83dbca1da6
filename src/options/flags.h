// The flags as data, which the command and the Python package both set requests by.
#pragma once

#include <functional>
#include <map>

#include "base/text.h"
#include "floodmark/state.h"
#include "floodmark/tables.h"

namespace floodmark::options {

using Setter = std::function<void(const std::string&)>;

// How a run file gives a flag, where that differs from the command line.
struct InRunFile {
  bool is_allowed = true;
  bool takes_map = false;    // Each entry is one value, KEY:VALUE.
  bool is_one_list = false;  // A sequence is one value, with commas.
  bool adds_up = false;      // A table's values come in addition to the defaults.
  // Whether the flag replaces the variables in this value itself, so that they need no escapes.
  std::function<bool(const std::string&)> expands_itself;
  Setter check;  // Refuses a value as the file is read, so that the error can name its line.
};

struct Flag {
  enum class Use : std::uint8_t { kOptional, kRequired, kRepeatable };

  std::string name;   // Without the dashes. Its variable is FLOODMARK_NAME.
  std::string value;  // What it takes, for the help. Empty for a switch.
  std::string help;   // Empty hides it.
  Setter set;         // A switch's is called only if it is on.
  Use use = Use::kOptional;
  std::string other_variable;
  Names choices;      // For a shell to offer.
  std::string group;  // Its heading in the help.

  InRunFile in_file;
};

using enum Flag::Use;
using Flags = std::vector<Flag>;

Flags operator+(Flags first, const Flags& second);
Flag with(InRunFile in_file, Flag flag);
Flags grouped(const std::string& group, Flags flags);

// A std::string, or an optional one.
template <typename T>
Setter text(T& target) {
  return [&target](const std::string& value) { target = value; };
}

std::int64_t parse_count(const std::string& value);

template <typename T>
Setter count(T& target) {
  return [&target](const std::string& value) { target = parse_count(value); };
}

// `names` are in the order of the enum.
template <typename Enum, typename T>
Flag choice(const char* name, const char* value, const char* help, T& target,
            const std::vector<std::string_view>& names) {
  return {.name = name,
          .value = value,
          .help = help,
          .set =
              [&target, names](const std::string& given) {
                target = static_cast<Enum>(choose("value", given, names));
              },
          .choices = {names.begin(), names.end()}};
}

Setter turn_on(bool& target);
// Adds the items of a list with commas.
Setter list(Names& target);

Flag source_uri_flag(std::string& target);
Flag dest_uri_flag(std::string& target);
Flags transfer_flags(Transfer& transfer);
// `note` is told of a flag that does nothing.
Flags ingest_flags(IngestRequest& request, const Setter& note);
Flags verify_flags(VerifyRequest& request);
// Those that pick among the tables, and say how many load at once.
Flags tables_flags(TablesRequest& request);
Flags state_flags(StateRequest& request);
Flags context_flags(Context& context);

// Refuses a value that the flag does not take, under its name.
void set(const Flag& flag, const std::string& value);
// The same, and refuses a name that is no flag's. A switch takes true or false.
void set_by_name(const Flags& flags, const std::map<std::string, Names>& values);

}  // namespace floodmark::options
