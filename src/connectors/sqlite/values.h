// Converts values between SQLite and a batch. Both ways throw BadValue rather than change one.
#pragma once

#include <sqlite3.h>

#include <functional>

#include "connectors/sqlite/types.h"
#include "data/cells.h"

namespace floodmark::sqlite {

// A value as SQLite holds it. It does not own its bytes.
struct Stored {
  int storage = SQLITE_NULL;
  std::int64_t integer = 0;
  double real = 0;
  std::string_view bytes;  // Text is UTF-8, whatever the database's encoding.

  static Stored of(sqlite3_value* value);
  // Returns SQLite's status. The bytes must stay until the statement has run.
  int bind(sqlite3_stmt* statement, int parameter) const;
};

// The value must not be NULL. A float gives its shortest exact text.
std::string value_text(const Stored& value);
// Returns 1, 1.0, '1' or x'1', unescaped, to show the storage class. Verbatim values travel so.
std::string tagged(const Stored& value);

void append_value(ColumnBuilder& column, Transport transport, const Stored& value);

// Sees each value of a read, with its column's position. If it returns false, NULL is appended.
using ValueWatcher = std::function<bool(std::size_t, const Stored&)>;

inline Stored watched(const ValueWatcher& watcher, std::size_t column, const Stored& value) {
  return !watcher || watcher(column, value) ? value : Stored{};
}

// Gives one column's cells as SQLite is to store them.
class Converter {
 public:
  explicit Converter(const WireColumn& column)
      : column_(column), affinity_(affinity_of(column.type)) {}

  // The result is valid until the next call, and no longer than the cells.
  Stored stored(const ColumnView& cells, std::int64_t row);

 private:
  Stored of_text(std::string_view text) const;

  WireColumn column_;
  Affinity affinity_;
  std::string text_;
};

}  // namespace floodmark::sqlite
