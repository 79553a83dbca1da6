// Names, values and servers' messages come from other people. Printed as they are, they could move
// a terminal's cursor, forge a line of a log, or reverse the order in which a line is shown.
#pragma once

#include <string>
#include <string_view>

namespace floodmark {

// With an escape, such as \x1b or \u202e, for each control character, each character that changes
// the direction of text or ends a line, and each byte that is not UTF-8.
std::string printable(std::string_view text);

// The same, but with \u escapes only, which JSON and YAML read back inside double quotes. The text
// must be UTF-8.
std::string with_unicode_escapes(std::string_view text);

}  // namespace floodmark
