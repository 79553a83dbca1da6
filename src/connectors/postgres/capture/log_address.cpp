#include "connectors/postgres/capture/log_address.h"

#include "base/failure.h"
#include "data/number_text.h"

namespace floodmark::postgres {
namespace {

constexpr std::size_t kLongestName = 63;

// Returns false for an option that is not about the log.
bool take_option(LogAddress& log, const std::string& name, const std::string& value) {
  if (name == "publication") {
    if (value.size() > kLongestName) refuse("a publication's name has at most 63 bytes.");
    log.publication = value;
  } else if (name == "slot") {
    check_slot_name(log.options.slot = value);
  } else if (name == "hold_mb") {
    const auto megabytes = try_parse_integer(value).value_or(-1);
    if (megabytes < 0 || megabytes > std::int64_t{1} << 30)
      refuse("hold_mb takes a whole number of megabytes.");
    log.held_bytes = megabytes << 20;
  } else {
    return false;
  }
  return true;
}

}  // namespace

LogAddress LogAddress::take_from(ServerAddress& address) {
  LogAddress log{LogOptions::take_from(address)};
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
