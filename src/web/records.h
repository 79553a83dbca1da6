// The records of one fetch, as lines of JSON in a temporary file.
#pragma once

#include <mutex>

#include "data/number_text.h"
#include "formats/format.h"
#include "storage/spool.h"
#include "web/paginator.h"

namespace floodmark::web {

class Records {
 public:
  explicit Records(Context context) : context_(std::move(context)) {}

  // Each is the JSON of an object. It is thread-safe.
  void add(const Names& records, const Reply& reply);
  // Adds a page's records as they are.
  void add(const Page& page);
  // Call this with each value of the cursor that is not null. It is thread-safe.
  void note_cursor(const JsonText& value);
  // The records were chosen by what an earlier request gave.
  void depend_on(const Records& parents) { asked_at_ = parents.asked_at_; }

  std::int64_t count() const { return count_; }
  files::Input input(std::string name) const;
  // By the server's clock, no request had been sent then. It is empty if there was none.
  const std::optional<Instant>& asked_at() const { return asked_at_; }
  // Returns the JSON of one of the cursor's values, or "".
  const std::string& cursor_example() const { return cursor_example_; }
  const std::optional<Decimal>& greatest_number() const { return greatest_number_; }

  Schema declared;  // The service has named these. The values type one that is untyped.

 private:
  Context context_;

  std::mutex mutex_;
  files::Spool spool_;
  std::atomic<std::int64_t> count_ = 0;
  std::optional<Instant> asked_at_;
  std::string cursor_example_;
  std::optional<Decimal> greatest_number_;  // It is the cursor's.
};

// A record that is no object becomes the field "value".
std::string as_object(const JsonText& record);

}  // namespace floodmark::web
