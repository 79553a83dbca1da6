#include "connectors/rest/client_settings.h"

#include "web/logins.h"

namespace floodmark::rest {
namespace {

using Paging = web::Paginator::Kind;

std::shared_ptr<web::Login> oauth_of(const Setting& auth, bool refreshes) {
  Names keys = {"type",          "access_token_url",          "client_id",
                "client_secret", "access_token_request_data", "default_token_expiration"};
  if (refreshes) keys.emplace_back("refresh_token");
  auth.allow(keys);
  web::Pairs form = {{"grant_type", refreshes ? "refresh_token" : "client_credentials"}};
  for (const char* name : {"client_id", "client_secret", "refresh_token"}) {
    if (auth.has(name)) form.emplace_back(name, auth[name].text());
  }
  auth.required(refreshes ? "refresh_token" : "client_secret");
  for (const Setting& more : auth["access_token_request_data"].items)
    web::set_pair(form, more.name, more.text());
  return web::oauth_login(
      {auth.required("access_token_url").text(), [form] { return form; },
       auth["default_token_expiration"].integer().value_or(web::OAuth().default_seconds)});
}

web::Slot slot_of(const Setting& paginator, const std::string& word, const std::string& otherwise) {
  const Setting& in_body = paginator[word + "_body_path"];
  const auto path = in_body.path();
  if (!path) return {paginator[word + "_param"].text(otherwise)};
  if (!paginator[word + "_param"].is_null() || path->names().empty())
    in_body.refuse("{} takes names with dots between them, and cannot be combined with {}_param.",
                   in_body.name, word);
  return {.body_path = path->names()};
}

// As in dlt, a total is looked for under "total", unless total_path is null.
void read_numbering(const Setting& given, web::Paginator& paginator) {
  const bool is_offset = paginator.kind == Paging::kOffset;
  const std::string word = is_offset ? "offset" : "page";
  Names keys = {"type",
                word,
                word + "_param",
                word + "_body_path",
                "maximum_" + word,
                "total_path",
                "stop_after_empty_page",
                "has_more_path"};
  for (const std::string& key :
       is_offset ? Names{"limit", "limit_param", "limit_body_path"} : Names{"base_page"})
    keys.push_back(key);
  given.allow(keys);
  paginator.position = slot_of(given, word, word);
  paginator.base = given["base_page"].integer().value_or(0);
  paginator.first = given[word].integer().value_or(paginator.base);
  paginator.maximum = given["maximum_" + word].integer();
  paginator.total =
      given.has("total_path") ? given["total_path"].path() : web::JsonPath(Names{"total"});
  paginator.needs_total = given.has("total_path");
  paginator.stops_at_empty_page = given["stop_after_empty_page"].truth(true);
  if (!is_offset) return;
  paginator.limit_slot = slot_of(given, "limit", "limit");
  paginator.limit = given.required("limit").integer().value();
  if (paginator.limit == 0) given["limit"].refuse("limit must be 1 or more.");
}

}  // namespace

std::shared_ptr<web::Login> login_of(const Setting& auth) {
  if (auth.is_null()) return nullptr;
  if (!auth.is_map()) auth.refuse("auth takes keys with values, such as type and token.");
  const Names types = {"bearer", "api_key", "http_basic", "oauth2_client_credentials",
                       "oauth2_refresh_token"};
  const std::string& type = types[auth.has("type") ? auth["type"].choice(types) : 0];
  if (type.starts_with("oauth2")) return oauth_of(auth, type == types.back());
  if (type == "bearer") {
    auth.allow({"type", "token"});
    return web::key_in_header("Authorization", "Bearer ", auth.required("token").text());
  }
  if (type == "http_basic") {
    auth.allow({"type", "username", "password"});
    return web::basic_login(auth.required("username").text(), auth["password"].text());
  }
  auth.allow({"type", "name", "api_key", "location"});
  const std::string name = auth["name"].text("Authorization");
  const std::string key = auth.required("api_key").text();
  const bool is_in_query =
      auth.has("location") && auth["location"].choice({"header", "query", "param"}) > 0;
  return is_in_query ? web::key_in_query(name, key) : web::key_in_header(name, "", key);
}

web::Paginator paginator_of(const Setting& paginator) {
  const Setting& type = paginator.is_map() ? paginator["type"] : paginator;
  const Setting given =
      paginator.is_map() ? paginator : Setting{.name = paginator.name, .place = paginator.place};
  web::Paginator result{.has_more = given["has_more_path"].path()};
  if (!type.is_null())
    result.kind =
        static_cast<Paging>(type.choice({"auto", "single_page", "json_link", "header_link",
                                         "cursor", "header_cursor", "offset", "page_number"}));
  switch (result.kind) {
    case Paging::kAuto:
    case Paging::kSinglePage: given.allow({"type"}); break;
    case Paging::kJsonLink:
      given.allow({"type", "next_url_path"});
      result.next = given["next_url_path"].path().value_or(web::JsonPath(Names{"next"}));
      break;
    case Paging::kHeaderLink:
      given.allow({"type", "links_next_key"});
      result.header = given["links_next_key"].text("next");
      break;
    case Paging::kCursor:
      given.allow({"type", "cursor_path", "cursor_param", "cursor_body_path",
                   "stop_after_empty_page", "has_more_path"});
      result.next = given["cursor_path"].path().value_or(web::JsonPath::parse("cursors.next"));
      result.position = slot_of(given, "cursor", "cursor");
      result.stops_at_empty_page = given["stop_after_empty_page"].truth(false);
      break;
    case Paging::kHeaderCursor:
      given.allow({"type", "cursor_key", "cursor_param"});
      result.header = given["cursor_key"].text("next");
      result.position = slot_of(given, "cursor", "cursor");
      break;
    case Paging::kOffset:
    case Paging::kPageNumber: read_numbering(given, result);
  }
  return result;
}

}  // namespace floodmark::rest
