// Turns the server's error codes into floodmark's errors.
#pragma once

#include <string_view>

#include "floodmark/error.h"

namespace floodmark::mysql {

// MariaDB's headers lack these codes of MySQL.
inline constexpr unsigned kTableWithoutPrimaryKey = 3750;
inline constexpr unsigned kGeneratedKeyNameIsTaken = 4108;

struct Diagnostic {
  unsigned code = 0;
  std::string_view state;  // A SQLSTATE.
  std::string_view message;
};

class ServerError : public Error {
 public:
  // `side` is kSource or kDestination. The message about a server limit ends with advice.
  ServerError(ErrorKind side, std::string_view location, const Diagnostic& diagnostic);

  unsigned code() const { return code_; }

 private:
  unsigned code_;
};

// Whether the connection is gone, though its session may live on in the server.
bool is_connection_lost(unsigned code);
// Whether a failure to connect may be temporary, as when the server restarts.
bool is_unreachable(const Diagnostic& diagnostic);
// Whether a warning is only about a query's plan or syntax, and not about its values or rows.
bool is_harmless_warning(unsigned code);

}  // namespace floodmark::mysql
