#pragma once

#include "floodmark/error.h"

namespace floodmark {

// A server that did not take a new connection. It may be restarting, but if it has never answered,
// its address is more likely mistyped.
class Unreachable : public Error {
 public:
  Unreachable(ErrorKind kind, std::string_view message)
      : Error(kind, message, Persistence::kTransient) {}
};

// A server that had answered fell silent for the stall timeout, and was not at work. Each retry
// would take as long, so there is only one.
class Stalled : public Error {
 public:
  Stalled(ErrorKind kind, std::string_view message)
      : Error(kind, message, Persistence::kTransient) {}
};

// An Unreachable, or a login that was turned down. Connectors all word these alike.
inline bool is_about_connecting(const Error& error) {
  return dynamic_cast<const Unreachable*>(&error) != nullptr ||
         std::string_view(error.what()).starts_with("cannot connect to the ");
}

}  // namespace floodmark
