// The Link header of a web server's reply, as RFC 8288 has it.
#pragma once

#include <optional>
#include <string>

namespace floodmark::files {

// The target of the header's link with the relation "next", as it is written.
std::optional<std::string> next_link(std::string_view header);
// `reference` as a whole URL, with no fragment. Empty if it is none.
std::optional<std::string> resolve_url(const std::string& base, const std::string& reference);
// Its scheme, host and port.
std::string origin_of(const std::string& url);

}  // namespace floodmark::files
