#include "connectors/drivers/driver.h"

#include "core/failure.h"
#include "core/unreachable.h"

namespace floodmark::drivers {

void Driver::fail_with(std::string_view state, std::string message) const {
  context_.cancel.throw_if_cancelled();
  for (const std::string& secret : settings_.secrets) message = replace_all(message, secret, "***");
  // Drivers like to repeat the statement, which may hold a megabyte of rows.
  message = fmt::format("{}: {}", location(),
                        utf8_prefix(message.substr(0, message.find("Query was:")), 600));
  if (state == "08001") throw Unreachable(kind_, message);
  const bool bad_data =
      kind_ == ErrorKind::kDestination && (state.starts_with("22") || state.starts_with("23"));
  const bool passing = (state.starts_with("08") && state != "08004") || state.starts_with("40") ||
                       state.starts_with("57P");
  throw Error(bad_data ? ErrorKind::kData : kind_, message,
              passing ? Persistence::kTransient : Persistence::kPermanent);
}

}  // namespace floodmark::drivers
