#include "contract/log_options.h"

#include "base/failure.h"
#include "contract/query.h"
#include "data/number_text.h"

namespace floodmark {
namespace {

std::chrono::milliseconds interval_of(const std::string& value) {
  if (value == "off" || value == "0") return {};
  const Step step = Step::parse(value);
  const auto micros = step.is_duration() ? try_parse_integer(step.amount()) : std::nullopt;
  if (micros.value_or(0) < 1000 || *micros > std::int64_t{1} << 50)
    refuse("discover_interval takes a duration such as 30s, or off.");
  return std::chrono::milliseconds(*micros / 1000);
}

// Returns false for an option that is not about the log.
bool take_option(LogOptions& options, const std::string& name, const std::string& value) {
  constexpr std::array<std::string_view, 2> kModes = {"batch", "stream"};
  if (name == "state_id") {
    options.state_id = value;
  } else if (name == "dest_schema") {
    options.dest_schema = value;
  } else if (name == "discover_interval") {
    options.discover_interval = interval_of(value);
  } else if (name == "mode") {
    options.needs_stream = choose("mode", value, kModes) == 1;
  } else {
    // These tune what floodmark finds out, or always does.
    return name.starts_with("xa_") ||
           contains(Names{"binary", "flavor", "max_await_time", "schema_sample_size"}, name);
  }
  return true;
}

}  // namespace

bool asks_for_log(const Uri& uri) { return contains(split(uri.driver, '+'), "cdc"); }

LogOptions LogOptions::take_from(ServerAddress& address) {
  LogOptions options;
  std::erase_if(address.options, [&options](const auto& option) {
    return take_option(options, option.first, option.second);
  });
  return options;
}

std::string LogOptions::dest_table(const std::string& name) const {
  return name.empty() || dest_schema.empty()
             ? name
             : to_string(TableName{dest_schema, TableName::parse(name).name});
}

}  // namespace floodmark
