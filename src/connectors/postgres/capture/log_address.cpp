#include "connectors/postgres/capture/log_address.h"

#include "base/failure.h"
#include "data/number_text.h"

namespace floodmark::postgres {
namespace {

constexpr std::size_t kLongestName = 63;

std::chrono::milliseconds interval_of(const std::string& value) {
  if (value == "off" || value == "0") return {};
  const Step step = Step::parse(value);
  const auto micros = step.is_duration() ? try_parse_integer(step.amount()) : std::nullopt;
  if (micros.value_or(0) < 1000 || *micros > std::int64_t{1} << 50)
    refuse("discover_interval takes a duration such as 30s, or off.");
  return std::chrono::milliseconds(*micros / 1000);
}

// Returns false for an option that is not about the log.
bool take_option(LogAddress& log, const std::string& name, const std::string& value) {
  constexpr std::array<std::string_view, 2> kModes = {"batch", "stream"};
  if (name == "publication") {
    if (value.size() > kLongestName) refuse("a publication's name has at most 63 bytes.");
    log.publication = value;
  } else if (name == "slot") {
    check_slot_name(log.options.slot = value);
  } else if (name == "state_id") {
    log.options.state_id = value;
  } else if (name == "dest_schema") {
    log.dest_schema = value;
  } else if (name == "discover_interval") {
    log.options.discover_interval = interval_of(value);
  } else if (name == "mode") {
    log.options.needs_stream = choose("mode", value, kModes) == 1;
  } else if (name == "hold_mb") {
    const auto megabytes = try_parse_integer(value).value_or(-1);
    if (megabytes < 0 || megabytes > std::int64_t{1} << 30)
      refuse("hold_mb takes a whole number of megabytes.");
    log.held_bytes = megabytes << 20;
  } else {
    return name == "binary";  // Values always travel in binary.
  }
  return true;
}

}  // namespace

LogAddress LogAddress::take_from(ServerAddress& address) {
  LogAddress log;
  std::erase_if(address.options, [&log](const auto& option) {
    return take_option(log, option.first, option.second);
  });
  return log;
}

void check_slot_name(const std::string& slot) {
  if (slot.empty() || slot.size() > kLongestName ||
      !std::ranges::all_of(slot, [](char c) { return is_lower(c) || is_digit(c) || c == '_'; }))
    refuse("a slot's name has up to 63 lower-case letters, digits and underscores.");
}

}  // namespace floodmark::postgres
