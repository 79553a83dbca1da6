// What the command prints. Standard error has lines that stay, and on a terminal a block of live
// lines below them. Control characters in a line are escaped. Any thread may call these.
#pragma once

#include "base/text.h"

namespace floodmark::cli {

// Whether it is a terminal that can move its cursor.
bool is_interactive();

// On a terminal, unless NO_COLOR is set, a leading "error:" or "warning:" is coloured.
void say(const std::string& line);
// In the place of the live lines before.
void show_live(Names lines);

// On standard output.
void print_line(const std::string& line);

// 1,234,567
std::string with_commas(std::int64_t number);
// In columns, on standard output. Those whose heading begins with > are aligned to the right.
void print_table(std::vector<Names> rows);

}  // namespace floodmark::cli
