// Connection URIs. A Uri may hold a password, so nothing prints one, and no error here repeats
// any part of the text but a well-formed scheme and a variable's name.
#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace floodmark {

struct Uri {
  std::string scheme;  // Lower case, without SQLAlchemy's "+driver".
  std::string driver;
  std::string rest;  // What follows "://", with variables not yet replaced.

  static Uri parse(std::string_view text);
};

// user:password@host:port,host:port/database?name=value, decoded, with each ${VAR} replaced.
// A variable's value is taken as it is, so a password in one needs no escapes.
struct ServerAddress {
  std::optional<std::string> user;
  std::optional<std::string> password;
  std::vector<std::string> hosts;
  std::vector<std::string> ports;  // One for each host; empty for the default.
  std::string database;
  std::vector<std::pair<std::string, std::string>> options;

  static ServerAddress parse(const Uri& uri);
};

// Finds the first "?name=". A bare "?" may be part of a password or a pattern.
std::size_t options_start(std::string_view text);
// Parses and decodes name=value&name=value.
std::vector<std::pair<std::string, std::string>> parse_options(std::string_view text);

// A percent sign that starts no escape stands for itself, as in SQLAlchemy.
std::string percent_decode(std::string_view text);
// Leaves only letters, digits and underscores as they are.
std::string percent_encode(std::string_view text);
// Both replace ${VAR} with its value, and $${ with ${. decode_uri_part() also percent-decodes the
// rest. Errors call the text `what`.
std::string expand_variables(std::string_view text, std::string_view what = "the URI");
std::string decode_uri_part(std::string_view text);

// Accepts SQLAlchemy's scheme:///relative and scheme:////absolute, and also scheme://relative.
std::filesystem::path database_path(const Uri& uri);

}  // namespace floodmark
