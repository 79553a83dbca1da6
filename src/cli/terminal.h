// The command's output. Standard error has permanent lines and, on a terminal, a block of live
// lines below them. Control characters are escaped. Any thread may call these.
#pragma once

#include <nlohmann/json_fwd.hpp>

#include "base/text.h"

namespace floodmark::cli {

// Whether standard error is a terminal that can move its cursor.
bool is_interactive();

// Prints to standard error. A terminal colours "error:" and "warning:" unless NO_COLOR is set.
void say(const std::string& line);
// Replaces the previous live lines.
void show_live(Names lines);

// These print one line to standard output.
void print_line(const std::string& line);
void show_json(const nlohmann::ordered_json& json);

std::string with_commas(std::int64_t number);
std::string size_text(std::int64_t bytes);
// Prints to standard output. A heading that begins with > aligns its column to the right.
void print_table(std::vector<Names> rows);

}  // namespace floodmark::cli
