// The flags as data. The command and the Python package both fill requests through them.
#pragma once

#include <functional>
#include <map>

#include "base/text.h"
#include "floodmark/capture.h"
#include "floodmark/discover.h"
#include "floodmark/maintain.h"
#include "floodmark/state.h"
#include "floodmark/tables.h"

namespace floodmark::options {

using Setter = std::function<void(const std::string&)>;

// How a run file gives a flag, where that differs from the command line.
struct InRunFile {
  bool is_allowed = true;
  bool takes_map = false;    // Each map entry becomes one value, KEY:VALUE.
  bool is_one_list = false;  // A sequence is joined with commas into one value.
  bool adds_up = false;      // A table's values come in addition to the defaults.
  // Whether the flag replaces the variables in this value itself, so that they need no escapes.
  std::function<bool(const std::string&)> expands_itself;
  Setter check;  // Refuses a value as the file is read, so that the error can name its line.
};

struct Flag {
  enum class Use : std::uint8_t { kOptional, kRequired, kRepeatable };

  std::string name;   // Has no leading dashes. Its variable is FLOODMARK_NAME.
  std::string value;  // The placeholder in the help. Empty for a switch.
  std::string help;   // If empty, the flag is hidden.
  Setter set;         // A switch calls it only when on.
  Use use = Use::kOptional;
  std::string other_variable;
  Names choices;      // Offered by shell completion.
  std::string group;  // The heading in the help.
  InRunFile in_file;
};

using enum Flag::Use;
using Flags = std::vector<Flag>;

Flags operator+(Flags first, const Flags& second);
Flag with(InRunFile in_file, Flag flag);
Flags grouped(const std::string& group, Flags flags);

// T is std::string or std::optional<std::string>.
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
// Adds the items of a comma-separated list.
Setter list(Names& target);

Flag source_uri_flag(std::string& target);
Flag dest_uri_flag(std::string& target);
Flags transfer_flags(Transfer& transfer);
// `note` reports a flag that does nothing.
Flags ingest_flags(IngestRequest& request, const Setter& note);
Flags verify_flags(VerifyRequest& request);
Flags preview_flags(Transfer& transfer, std::int64_t& rows);
Flags streaming_flags(StreamOptions& options);
// These flags pick among the tables, and say how many load at once.
Flags tables_flags(TablesRequest& request);
// Makes `many` the run of one request, whose table may be a pattern.
void set_only_entry(TablesRequest& many, const IngestRequest& request);
// These override a run file's.
Flags run_file_flags(TablesRequest& request, bool& full_refresh);
Flags discover_flags(DiscoverRequest& request);
Flags capture_flags(CaptureRequest& request);
// This one is only for the status.
Flags capture_dest_flags(CaptureRequest& request);
Flags state_flags(StateRequest& request);
Flags maintain_flags(MaintainRequest& request);
Flags context_flags(Context& context);

// Sets a flag. The error for a bad value names the flag.
void set(const Flag& flag, const std::string& value);
// Like set(), and refuses an unknown name. A switch takes true or false.
void set_by_name(const Flags& flags, const std::map<std::string, Names>& values);

}  // namespace floodmark::options
