#include "connectors/drivers/driver.h"

#include "base/failure.h"
#include "base/unreachable.h"
#include "transform/cast.h"

namespace floodmark::drivers {

std::vector<Row> Driver::query(const std::string& sql) {
  std::vector<Row> rows;
  for (const Result result = read(sql); const Batch batch = result.rows->next();) {
    const std::vector<ColumnView> views = views_of(*batch);
    for (std::int64_t i = 0; i < batch->num_rows(); ++i) {
      Row& row = rows.emplace_back(views.size());
      for (std::size_t column = 0; column < views.size(); ++column) {
        const Type& type = result.columns[column].type;
        if (!views[column].is_null(i)) row[column] = text_for_cast(views[column], type, type, i);
      }
    }
  }
  return rows;
}

void Driver::fail_with(std::string_view state, std::string message) const {
  context_.cancel.throw_if_cancelled();
  for (const std::string& secret : settings_.secrets) message = replace_all(message, secret, "***");
  // Drivers like to repeat the statement, which may hold a megabyte of rows.
  message = fmt::format("{}: {}", location(),
                        utf8_prefix(message.substr(0, message.find("Query was:")), 600));
  const ErrorKind kind = error_kind(purpose_);
  if (state == "08001") throw Unreachable(kind, message);
  const bool bad_data =
      kind == ErrorKind::kDestination && (state.starts_with("22") || state.starts_with("23"));
  const bool transient = (state.starts_with("08") && state != "08004") || state.starts_with("40") ||
                         state.starts_with("57P");
  throw Error(bad_data ? ErrorKind::kData : kind, message,
              transient ? Persistence::kTransient : Persistence::kPermanent);
}

bool is_embedded(std::string_view vendor) {
  return contains(lower(vendor), "duckdb") || contains(lower(vendor), "sqlite");
}

}  // namespace floodmark::drivers
