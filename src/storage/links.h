// Parses the Link header of a web server's reply (RFC 8288).
#pragma once

#include <optional>
#include <string>

namespace floodmark::files {

// Returns the target of the link with this relation, as it is written.
std::optional<std::string> next_link(std::string_view header, std::string_view relation = "next");
// Returns `reference` as an absolute URL with no fragment, or nothing if it is invalid.
std::optional<std::string> resolve_url(const std::string& base, const std::string& reference);
// Returns the URL's scheme, host and port.
std::string origin_of(const std::string& url);

}  // namespace floodmark::files
