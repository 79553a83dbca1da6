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

bool is_next(const Member& each) {
  const bool is_in_next =
      each.path.size() > 1 && lower(each.path[each.path.size() - 2]).starts_with("next");
  return (each.word.starts_with("next") || each.word == "@odata.nextlink" || is_in_next) &&
         is_set(each.value) && each.value.json() != "true";
}

bool counts_several_pages(const Member& each) {
  return contains(Names{"totalpages", "pages", "pagecount", "lastpage"}, each.word) &&
         try_parse_integer(each.value.text()) > 1;
}

// A reply that is one record says nothing of pages.
std::vector<Member> envelope_of(const Page& page) {
  const bool is_one_record = page.records.size() == 1 && page.records[0].json() == page.json.json();
  return members_of(is_one_record ? JsonText() : page.json);
}

// Fails if anything in a first page says that it is not the last.
void check_is_only_page(const Page& page, const Request& request, std::string_view advice) {
  const std::int64_t count = std::ssize(page.records);
  const auto exceeds = [](const std::string& text, std::int64_t least) {
    return try_parse_integer(text) > least;
  };
  Names signs;
  for (const Member& each : envelope_of(page)) {
    const std::string& word = each.word;
    const bool is_total =
        contains(Names{"total", "totalcount", "totalresults", "totalitems", "totalrecords",
                       "totalentries", "totalelements", "totalsize", "count"},
                 word);
    const bool is_token = contains(Names{"cursor", "after", "offset", "marker", "continuation",
                                         "continuationtoken", "scrollid"},
                                   word) &&
                          each.value.is_string() && is_set(each.value) && each.value.text() != "0";
    const bool says_more = each.value.json() == "true"
                               ? contains(Names{"hasmore", "hasnext", "hasnextpage", "more", "next",
                                                "istruncated", "truncated"},
                                          word)
                               : each.value.json() == "false" &&
                                     contains(Names{"islast", "last", "islastpage", "done"}, word);
    if (is_next(each) || counts_several_pages(each) || is_token || says_more ||
        (is_total && exceeds(each.value.text(), count)))
      signs.push_back(join(each.path, "."));
  }
  for (const auto& [name, value] : page.reply.headers) {
    if ((contains(name, "next") && contains(name, "page") && !value.empty()) ||
        (name == "link" && files::next_link(value)) ||
        (contains(name, "total") && name != "x-total-count" && name.starts_with("x-") &&
         !contains(name, "time") && exceeds(value, contains(name, "pages") ? 1 : count)))
      signs.push_back("the header " + name);
  }
  if (!signs.empty())
    fail(ErrorKind::kSource,
         "{}: by {} in the reply, more pages seem to follow. {}, or name single_page if none do.",
         request.label, excerpt(signs[0], 80), advice);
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

std::optional<Request> Paginator::after(Request request, const Page& page, bool is_first) const {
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
  // A path that the reply lacks may be mistyped.
  if (!has_next && is_first &&
      (!found.is_present() || kind == Kind::kHeaderLink || kind == Kind::kHeaderCursor))
    check_is_only_page(page, request, "The paginator finds no way to them. Fix it");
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
  const std::vector<Member> members = envelope_of(page);
  const auto find = [&members](const auto& test) {
    const auto found = std::ranges::find_if(members, test);
    return found != members.end() ? &*found : nullptr;
  };

  if (const Member* link = find([](const Member& each) {
        return is_next(each) &&
               (each.value.text().starts_with("http") || each.value.text().starts_with('/'));
      }))
    return {.kind = Kind::kJsonLink, .next = JsonPath(link->path)};
  const Member* pages = find(counts_several_pages);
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
  check_is_only_page(page, request, "Name a paginator");
  return {.kind = Kind::kSinglePage};
}

JsonPath detect_selector(const JsonText& reply, const Request& request) {
  static const Names usual = {"data",     "items",   "results", "entries", "records", "rows",
                              "entities", "payload", "content", "objects", "values"};
  std::vector<Member> lists = members_of(reply);
  std::erase_if(lists, [](const Member& each) {
    return !each.value.is_array() ||
           contains(Names{"meta", "metadata", "pagination", "links", "errors"}, each.path[0]);
  });
  std::ranges::stable_sort(lists, {}, [](const Member& each) { return each.path.size(); });
  for (const Member& list : lists) {
    if (contains(usual, list.path.back()) && !reply["id"].is_present()) return JsonPath(list.path);
  }
  const Names of_errors = {"message", "detail", "status",           "code", "error", "errors",
                           "success", "ok",     "documentation_url"};
  if (const auto members = reply.members();
      !members.empty() && std::ranges::all_of(members, [&](const auto& each) {
        return contains(of_errors, each.first);
      }))
    fail(ErrorKind::kSource,
         "{}: the reply has only a status or a message. If that is the record, give data_selector: "
         "$.",
         request.label);
  if (lists.empty()) return {};
  if (lists.size() > 1 || reply["id"].is_present() ||
      !(lists[0].value.json().starts_with("[{") || lists[0].value.json() == "[]"))
    fail(ErrorKind::kSource,
         "{}: floodmark cannot tell whether the reply is one record, or which of its lists is "
         "meant. Give data_selector, such as $.",
         request.label);
  return JsonPath(lists[0].path);
}

}  // namespace floodmark::web
