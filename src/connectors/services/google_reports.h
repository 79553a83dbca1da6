// The tables of Google Ads, as queries in its language, GAQL.
#pragma once

#include "base/text.h"

namespace floodmark::services {

struct Report {
  std::string name;
  std::string resource;
  Names key;         // These fields and the customer tell the rows apart.
  Names values;      // The other fields.
  std::string gaql;  // The user's own query. Its fields are all among the values.
  Names customers;   // If empty, they are the URI's.

  // Refuses a name that is no table.
  static Report parse(const std::string& table);
  Names fields() const;
  bool is_daily() const { return contains(key, "segments.date"); }
};

// Takes ids with commas between them, with or without their dashes.
Names customer_ids(std::string_view list);

}  // namespace floodmark::services
