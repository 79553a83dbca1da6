#include "web/paginator.h"

#include "base/failure.h"
#include "data/number_text.h"
#include "storage/links.h"

namespace floodmark::web {
namespace {

struct Member {
  Names path;
  std::string word;  // Its name in lower case, with no dashes or underscores.
  JsonText value;
};

// Lists the members of a reply's objects, three levels deep.
void list_members(const JsonText& object, const Names& above, std::vector<Member>& found) {
  constexpr std::size_t kMostDepth = 3;
  for (const auto& [name, value] : object.members()) {
    Names path = above;
    path.push_back(name);
    found.push_back({path, replace_all(replace_all(lower(name), "_", ""), "-", ""), value});
    if (path.size() < kMostDepth) list_members(value, path, found);
  }
}

std::vector<Member> members_of(const JsonText& reply) {
  std::vector<Member> found;
  list_members(reply, {}, found);
  return found;
}

bool is_set(const JsonText& value) {
  return value.is_scalar() && !contains(Names{"\"\"", "0", "false"}, value.json());
}

JsonText string_of(std::string_view text) {
  std::string json;
  append_json_string(json, text);
  return JsonText::parse(json);
}

}  // namespace

void Slot::fill(Request& request, const JsonText& value) const {
  if (body_path.empty()) return set_pair(request.query, param, value.text());
  JsonValue* at = request.json ? &*request.json : &request.json.emplace();
  for (const std::string& name : body_path) {
    if (at->kind != JsonValue::Kind::kObject)
      *at = {.kind = JsonValue::Kind::kObject, .name = at->name};
    const auto found = std::ranges::find(at->items, name, &JsonValue::name);
    at = found != at->items.end() ? &*found : &at->items.emplace_back(JsonValue{.name = name});
  }
  *at = JsonValue::parse(value.json());
  at->name = body_path.back();
}

void Slot::fill(Request& request, std::int64_t value) const {
  fill(request, JsonText::parse(std::to_string(value)));
}

Request Paginator::at(Request request, std::int64_t number) const {
  position.fill(request, number);
  if (kind == Kind::kOffset) limit_slot.fill(request, limit);
  return request;
}

std::optional<bool> Paginator::says_more(const Page& page, const Request& request) const {
  if (!has_more) return std::nullopt;
  const std::string said = lower(has_more->find(page.json).text());
  if (contains(Names{"true", "yes", "1"}, said)) return true;
  if (contains(Names{"false", "no", "0"}, said)) return false;
  fail(ErrorKind::kSource, "{}: the reply has neither true nor false at has_more_path, {}.",
       request.label, has_more->text());
}

std::optional<std::int64_t> Paginator::total_in(const Page& page, const Request& request) const {
  const auto count = total ? try_parse_integer(total->find(page.json).text()) : std::nullopt;
  if (total && needs_total && !count && !page.records.empty())
    fail(ErrorKind::kSource, "{}: the reply has no whole number at total_path, {}.", request.label,
         total->text());
  return count >= 0 ? count : std::nullopt;
}

std::optional<Request> Paginator::after(Request request, const Page& page) const {
  if (kind == Kind::kSinglePage || (stops_at_empty_page && page.records.empty()))
    return std::nullopt;
  const auto more = says_more(page, request);
  const JsonText found =
      kind == Kind::kHeaderLink
          ? string_of(files::next_link(page.reply.header("link"), header).value_or(""))
      : kind == Kind::kHeaderCursor ? string_of(page.reply.header(header))
                                    : next.find(page.json);
  const bool has_next =
      is_set(found) || (kind == Kind::kCursor && found.is_array() && found.json() != "[]");
  if (more == false) return std::nullopt;
  if (!has_next && (more == true || found.is_object()))
    fail(ErrorKind::kSource,
         "{}: more pages seem to follow, but the reply has no cursor or link at {}.", request.label,
         next.text());
  if (!has_next) return std::nullopt;
  if (kind == Kind::kCursor || kind == Kind::kHeaderCursor) {
    position.fill(request, found);
  } else {
    request.url = url_within(page.reply.url, found.text(), request);
    request.query.clear();
  }
  return request;
}

Paginator Paginator::detect(const Page& page, const Request& request) {
  if (files::next_link(page.reply.header("link"))) return {.kind = Kind::kHeaderLink};
  const bool is_one_record = page.records.size() == 1 && page.records[0].json() == page.json.json();
  const std::vector<Member> members = members_of(is_one_record ? JsonText() : page.json);
  const auto find = [&members](const auto& test) {
    const auto found = std::ranges::find_if(members, test);
    return found != members.end() ? &*found : nullptr;
  };
  const auto is_next = [](const Member& each) {
    const bool is_in_next =
        each.path.size() > 1 && lower(each.path[each.path.size() - 2]).starts_with("next");
    return (each.word.starts_with("next") || each.word == "@odata.nextlink" || is_in_next) &&
           is_set(each.value) && each.value.json() != "true";
  };
  if (const Member* link = find([&](const Member& each) {
        return is_next(each) &&
               (each.value.text().starts_with("http") || each.value.text().starts_with('/'));
      }))
    return {.kind = Kind::kJsonLink, .next = JsonPath(link->path)};
  const Member* pages = find([](const Member& each) {
    return contains(Names{"totalpages", "pages", "pagecount", "lastpage"}, each.word) &&
           try_parse_integer(each.value.text()) > 1;
  });
  const Member* own =
      find([](const Member& each) { return each.word == "page" || each.word == "currentpage"; });
  if (const std::int64_t number =
          own != nullptr ? try_parse_integer(own->value.text()).value_or(-1) : -1;
      pages != nullptr && (number == 0 || number == 1))
    return {.kind = Kind::kPageNumber,
            .position = {"page"},
            .total = JsonPath(pages->path),
            .stops_at_empty_page = true,
            .base = number,
            .first = number};
  if (const Member* cursor = find(is_next); cursor != nullptr && pages == nullptr)
    return {.kind = Kind::kCursor, .position = {"cursor"}, .next = JsonPath(cursor->path)};
  const Member* sign = find([&page](const Member& each) {
    if (contains(Names{"total", "totalcount", "totalresults", "totalitems", "count"}, each.word))
      return try_parse_integer(each.value.text()) > std::ssize(page.records);
    return contains(Names{"hasmore", "hasnext", "hasnextpage", "more", "next", "cursor", "after"},
                    each.word) &&
           is_set(each.value);
  });
  if (pages != nullptr || sign != nullptr)
    fail(ErrorKind::kSource,
         "{}: by {} in the reply, more pages seem to follow. Name a paginator, or single_page if "
         "none do.",
         request.label, excerpt(join((pages != nullptr ? pages : sign)->path, "."), 80));
  return {.kind = Kind::kSinglePage};
}

JsonPath detect_selector(const JsonText& reply, const Request& request) {
  static const Names usual = {"data",     "items",   "results", "entries", "records", "rows",
                              "entities", "payload", "content", "objects", "values"};
  std::vector<Member> lists = members_of(reply);
  std::erase_if(lists, [](const Member& each) { return !each.value.is_array(); });
  for (const Member& list : lists) {
    if (contains(usual, list.path.back())) return JsonPath(list.path);
  }
  if (!reply["error"].is_null() || !reply["errors"].is_null() || lists.size() > 1)
    fail(ErrorKind::kSource,
         "{}: the reply has {}, so floodmark cannot tell which records are meant. Give "
         "data_selector.",
         request.label, lists.size() > 1 ? "several lists" : "an error");
  return lists.empty() ? JsonPath() : JsonPath(lists[0].path);
}

}  // namespace floodmark::web
