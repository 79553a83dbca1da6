#pragma once

#include "floodmark/error.h"

namespace floodmark {

// The server did not accept a new connection. It may be restarting, but if it has never answered,
// its address is more likely mistyped.
class Unreachable : public Error {
 public:
  Unreachable(ErrorKind kind, std::string_view message)
      : Error(kind, message, Persistence::kTransient) {}
};

// The server had answered, then was silent and idle for the stall timeout. Each retry would take as
// long, so there is only one.
class Stalled : public Error {
 public:
  Stalled(ErrorKind kind, std::string_view message)
      : Error(kind, message, Persistence::kTransient) {}
};

inline std::string cannot_connect(ErrorKind kind, std::string_view cause) {
  return std::string("cannot connect to the ")
      .append(kind == ErrorKind::kSource ? "source: " : "destination: ")
      .append(cause);
}

// Matches an Unreachable or a rejected login, which all connectors word alike.
inline bool is_about_connecting(const Error& error) {
  return dynamic_cast<const Unreachable*>(&error) != nullptr ||
         std::string_view(error.what()).starts_with("cannot connect to the ");
}

}  // namespace floodmark
