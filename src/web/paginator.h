// How an API's pages lead from one to the next.
#pragma once

#include "web/client.h"

namespace floodmark::web {

// A parameter of the query, or else a member of the JSON body.
struct Slot {
  std::string param;
  Names body_path;

  void fill(Request& request, const JsonText& value) const;
  void fill(Request& request, std::int64_t value) const;
};

struct Page {
  Reply reply;
  JsonText json;
  std::vector<JsonText> records;
  std::int64_t items = 0;  // The API counts these. Each may hold several records, or none.
};

struct Paginator {
  enum class Kind : std::uint8_t {
    kAuto,
    kSinglePage,
    kJsonLink,
    kHeaderLink,
    kCursor,
    kHeaderCursor,
    kOffset,
    kPageNumber
  };

  Kind kind = Kind::kAuto;
  Slot position;                  // It takes the cursor, the offset or the page's number.
  JsonPath next;                  // It finds the link or the cursor in a reply.
  std::string header = "next";    // The relation of a link, or the header with the cursor.
  std::optional<JsonPath> total;  // It counts pages under kPageNumber, and otherwise records.
  bool needs_total = false;
  std::optional<JsonPath> has_more;
  bool stops_at_empty_page = false;
  std::int64_t base = 0;  // The API's lowest position.
  std::int64_t first = 0;
  std::optional<std::int64_t> maximum;  // No position from this one on is asked for.
  Slot limit_slot;
  std::int64_t limit = 0;

  bool is_numbered() const { return kind == Kind::kOffset || kind == Kind::kPageNumber; }
  // Returns the request for a numbered page.
  Request at(Request request, std::int64_t number) const;
  // For pages that are not numbered, returns the request that follows `request`, if there is one.
  std::optional<Request> after(Request request, const Page& page, bool is_first) const;
  // These return nullopt if the paginator has no such path.
  std::optional<bool> says_more(const Page& page, const Request& request) const;
  std::optional<std::int64_t> total_in(const Page& page, const Request& request) const;

  // Chooses by the first page. Fails if more pages seem to follow in a way that it cannot tell.
  static Paginator detect(const Page& page, const Request& request);
};

// Finds the records of a reply, by the names that APIs mostly give them. Fails if in doubt.
JsonPath detect_selector(const JsonText& reply, const Request& request);

}  // namespace floodmark::web
