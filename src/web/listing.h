// Reads all the pages of one request, and checks that they add up.
#pragma once

#include "floodmark/error.h"
#include "web/paginator.h"

namespace floodmark::web {

struct Listing {
  Request request;
  Paginator paginator;
  std::optional<JsonPath> selector;  // If empty, it is detected.
  bool may_lack_records = false;     // A reply with no records may leave their list out.
  bool checks_total = true;
  Names key;  // If a record with this key comes on two pages, the pages have shifted.
  bool is_child = false;
  bool is_fixed = false;  // It is the result of a query, so reading it again would not help.
};

// The API's records changed between two pages, so that one may have been passed over.
class PagesShifted : public Error {
 public:
  explicit PagesShifted(std::string_view cause) : Error(ErrorKind::kSource, cause) {}
};

// Gives `take` each page in order, without the records that an earlier one had. It returns whether
// to go on. Up to `width` numbered pages are asked for at once.
void read_pages(Client& client, Listing listing, std::int64_t width,
                const std::function<bool(const Page&)>& take);

}  // namespace floodmark::web
