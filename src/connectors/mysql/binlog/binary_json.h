#pragma once

#include <string>

namespace floodmark::mysql::binlog {

// Prints MySQL's binary JSON as a SELECT does. Throws Error if it is malformed.
std::string json_text(std::string_view binary);

}  // namespace floodmark::mysql::binlog
