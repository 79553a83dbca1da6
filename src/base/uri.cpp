#include "base/uri.h"

#include <cstdlib>

#include "base/failure.h"
#include "base/text.h"

namespace floodmark {
namespace {

// Replaces each ${VAR} with its value, and each stretch between them with `literal(stretch)`.
template <typename Literal>
std::string expand(std::string_view text, Literal literal, std::string_view what = "the URI") {
  std::string result;
  for (auto at = text.find("${"); at != std::string_view::npos; at = text.find("${")) {
    if (at > 0 && text[at - 1] == '$') {
      result.append(literal(text.substr(0, at))).append("{");
      text.remove_prefix(at + 2);
      continue;
    }
    const auto end = text.find('}', at);
    const std::string name(end == std::string_view::npos ? "" : text.substr(at + 2, end - at - 2));
    if (name.empty() || !std::ranges::all_of(name, is_word_char)) {
      refuse("{} has a malformed variable. Write ${{NAME}}, or $${{ for a literal ${{.", what);
    }
    const char* value = std::getenv(name.c_str());
    if (value == nullptr) refuse("{} uses ${{{}}}, which is not set.", what, name);
    result.append(literal(text.substr(0, at))).append(value);
    text.remove_prefix(end + 1);
  }
  return result.append(literal(text));
}

[[noreturn]] void refuse_malformed(std::string_view problem) {
  refuse(
      "the URI {}. Write scheme://user:password@host:port/database, with special characters "
      "escaped (%40 for @) or the password in a ${{VARIABLE}}.",
      problem);
}

void add_host(ServerAddress& address, std::string_view text) {
  const auto bracket = text.starts_with('[') ? text.find(']') : std::string_view::npos;
  const auto colon = text.find(':', bracket == std::string_view::npos ? 0 : bracket);
  const auto port = colon == std::string_view::npos ? std::string_view() : text.substr(colon + 1);
  if (port.size() > 5 || !std::ranges::all_of(port, is_digit)) {
    refuse_malformed("has a port that is not a number");
  }
  address.hosts.push_back(percent_decode(
      bracket == std::string_view::npos ? text.substr(0, colon) : text.substr(1, bracket - 1)));
  address.ports.emplace_back(port);
}

}  // namespace

std::string expand_variables(std::string_view text, std::string_view what) {
  return expand(text, [](std::string_view part) { return part; }, what);
}

std::string percent_decode(std::string_view text) {
  std::string result;
  for (std::size_t i = 0; i < text.size(); ++i) {
    if (text[i] == '%' && i + 2 < text.size() && hex_digit(text[i + 1]) >= 0 &&
        hex_digit(text[i + 2]) >= 0) {
      result += static_cast<char>(hex_digit(text[i + 1]) * 16 + hex_digit(text[i + 2]));
      i += 2;
    } else {
      result += text[i];
    }
  }
  if (result.find('\0') != std::string_view::npos)
    refuse("the URI holds %00, which no setting can contain.");
  return result;
}

std::string percent_encode(std::string_view text) {
  std::string result;
  for (const char c : text)
    is_word_char(c) && is_ascii(c) ? result += c : result += "%" + to_hex({&c, 1});
  return result;
}

std::string decode_uri_part(std::string_view text) { return expand(text, percent_decode); }

std::size_t options_start(std::string_view text) {
  for (auto at = text.find('?'); at != std::string_view::npos; at = text.find('?', at + 1)) {
    auto end = at + 1;
    while (end < text.size() && is_word_char(text[end])) ++end;
    if (end == text.size() ? end == at + 1 : text[end] == '=') return at;
  }
  return std::string_view::npos;
}

Uri Uri::parse(std::string_view text) {
  text = trim(text);
  // A variable in front stands for the scheme too, so it must be replaced before all else.
  std::string whole(text);
  if (const auto end = text.find('}'); text.starts_with("${") && end != std::string_view::npos) {
    whole = expand_variables(text.substr(0, end + 1)).append(text.substr(end + 1));
  }
  const auto separator = whole.find("://");
  const std::string scheme = lower(whole.substr(0, separator));
  const auto fits_scheme = [](char c) { return is_word_char(c) || c == '+' || c == '-'; };
  if (separator == std::string_view::npos || scheme.empty() ||
      !std::ranges::all_of(scheme, fits_scheme)) {
    refuse(
        "the URI has no scheme. Write it like postgresql://user@host/shop, sqlite:///shop.db or "
        "duckdb:///shop.duckdb.");
  }
  const auto plus = std::min(scheme.find('+'), scheme.size());
  return {.scheme = scheme.substr(0, plus),
          .driver = scheme.substr(std::min(plus + 1, scheme.size())),
          .rest = whole.substr(separator + 3)};
}

std::vector<std::pair<std::string, std::string>> parse_options(std::string_view text) {
  std::vector<std::pair<std::string, std::string>> options;
  for (const std::string& option : split(text, '&')) {
    if (option.empty()) continue;
    const auto equals = option.find('=');
    if (equals == std::string_view::npos) refuse_malformed("has an option with no value");
    options.emplace_back(decode_uri_part(option.substr(0, equals)),
                         decode_uri_part(option.substr(equals + 1)));
  }
  return options;
}

ServerAddress ServerAddress::parse(const Uri& uri) {
  ServerAddress address;
  std::string_view text = uri.rest;
  if (const auto at = options_start(text); at != std::string_view::npos) {
    address.options = parse_options(text.substr(at + 1));
    text = text.substr(0, at);
  }
  if (const auto at = text.rfind('@'); at != std::string_view::npos) {
    const std::string_view user_info = text.substr(0, at);
    const auto colon = user_info.find(':');
    address.user = decode_uri_part(user_info.substr(0, colon));
    if (colon != std::string_view::npos)
      address.password = decode_uri_part(user_info.substr(colon + 1));
    text.remove_prefix(at + 1);
  }
  if (const auto slash = text.find('/'); slash != std::string_view::npos) {
    address.database = decode_uri_part(text.substr(slash + 1));
    text = text.substr(0, slash);
  }
  if (!text.empty()) {
    for (const std::string& host : split(expand_variables(text), ',')) add_host(address, host);
  }
  return address;
}

std::filesystem::path database_path(const Uri& uri) {
  std::string_view text = uri.rest;
  if (text.starts_with('/')) text.remove_prefix(1);
  if (options_start(text) != std::string_view::npos) {
    refuse("a {0} URI takes no options. Write {0}:///path.", uri.scheme);
  }
  if (const auto at = text.rfind('@');
      at != std::string_view::npos && text.find(':') < std::min(at, text.find('/'))) {
    refuse("a {0} URI takes no user or password. Write {0}:///path.", uri.scheme);
  }
  const std::string path = decode_uri_part(text);
  if (path.empty() || path == ":memory:") {
    refuse("the URI names no file. Write {0}:///relative/path or {0}:////absolute/path.",
           uri.scheme);
  }
  std::error_code error;
  auto resolved = std::filesystem::absolute(path, error);
  if (!error) resolved = std::filesystem::weakly_canonical(resolved, error);
  if (error) refuse("cannot use the path {}: {}.", path, error.message());
  return resolved;
}

}  // namespace floodmark
