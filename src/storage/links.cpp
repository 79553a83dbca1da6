#include "storage/links.h"

#include <curl/curl.h>

#include <memory>

#include <functional>
#include "base/text.h"

namespace floodmark::files {
namespace {

using CurlUrl = std::unique_ptr<CURLU, decltype(&curl_url_cleanup)>;

std::string url_part(const CurlUrl& url, CURLUPart part, unsigned flags) {
  char* text = nullptr;
  curl_url_get(url.get(), part, &text, flags);
  const std::unique_ptr<char, decltype(&curl_free)> owned(text, curl_free);
  return text != nullptr ? text : "";
}

// A separator does not count between quotes or angle brackets.
Names split_header(std::string_view text, char separator) {
  Names pieces(1);
  char closing = 0;
  for (std::size_t at = 0; at < text.size(); ++at) {
    const char c = text[at];
    if (closing == 0 && c == separator) {
      pieces.emplace_back();
      continue;
    }
    pieces.back() += c;
    if (closing == '"' && c == '\\' && at + 1 < text.size()) {
      pieces.back() += text[++at];
    } else if (c == closing) {
      closing = 0;
    } else if (closing == 0 && (c == '"' || c == '<')) {
      closing = c == '<' ? '>' : '"';
    }
  }
  return pieces;
}

bool is_relation(std::string_view relation, const std::string& parameter) {
  const auto equals = parameter.find('=');
  return equals != std::string::npos &&
         equal_ignoring_case(trim(std::string_view(parameter).substr(0, equals)), "rel") &&
         contains(split(lower(replace_all(parameter.substr(equals + 1), "\"", "")), ' '),
                  lower(relation));
}

}  // namespace

std::optional<std::string> next_link(std::string_view header, std::string_view relation) {
  for (const std::string& link : split_header(header, ',')) {
    const Names pieces = split_header(link, ';');
    if (std::none_of(pieces.begin() + 1, pieces.end(), std::bind_front(is_relation, relation)))
      continue;
    const std::string_view target = trim(pieces[0]);
    const bool has_brackets = target.starts_with('<') && target.ends_with('>');
    return std::string(has_brackets ? target.substr(1, target.size() - 2) : target);
  }
  return std::nullopt;
}

std::optional<std::string> resolve_url(const std::string& base, const std::string& reference) {
  const CurlUrl url(curl_url(), curl_url_cleanup);
  for (const std::string& text : {base, replace_all(reference, " ", "%20")}) {
    if (curl_url_set(url.get(), CURLUPART_URL, text.c_str(), 0) != CURLUE_OK) return std::nullopt;
  }
  for (const CURLUPart part : {CURLUPART_FRAGMENT, CURLUPART_USER, CURLUPART_PASSWORD})
    curl_url_set(url.get(), part, nullptr, 0);
  return url_part(url, CURLUPART_URL, 0);
}

std::string origin_of(const std::string& url) {
  const CurlUrl parsed(curl_url(), curl_url_cleanup);
  curl_url_set(parsed.get(), CURLUPART_URL, url.c_str(), 0);
  return lower(url_part(parsed, CURLUPART_SCHEME, 0) + "://" + url_part(parsed, CURLUPART_HOST, 0) +
               ":" + url_part(parsed, CURLUPART_PORT, CURLU_DEFAULT_PORT));
}

}  // namespace floodmark::files
