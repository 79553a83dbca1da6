// Parses a mysql:// URI.
#pragma once

#include "base/server_options.h"

namespace floodmark::mysql {

enum class TlsMode : std::uint8_t { kDisabled, kPreferred, kRequired, kVerified };

// These say which changes the user accepts in a read.
struct ReadOptions {
  bool zero_dates_are_null = false;
  bool allows_warnings = false;
};

struct Settings {
  Endpoint endpoint;
  std::string socket;
  std::optional<std::string> user;
  std::string password;
  std::string database;
  TlsMode tls = TlsMode::kPreferred;
  std::string authority;  // This and the next two are paths.
  std::string certificate;
  std::string key;
  unsigned connect_seconds = 0;  // 0 if none was given.
  ReadOptions read;

  static Settings parse(const ServerAddress& address);
};

}  // namespace floodmark::mysql
