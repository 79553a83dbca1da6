// Names, values and servers' messages come from other people. Printed as they are, they could move
// a terminal's cursor, forge a line of a log, or reverse the order in which a line is shown.
#pragma once

#include <string>
#include <string_view>

namespace floodmark {

// Escapes, as in \x1b or \u202e, control characters, characters that change the direction of text
// or end a line, and bytes that are not UTF-8.
std::string printable(std::string_view text);

// Like printable(), but writes only \u escapes, which JSON and YAML read inside double quotes. The
// text must be UTF-8.
std::string with_unicode_escapes(std::string_view text);

}  // namespace floodmark
