// Splits the rows of an event into cells. Integers, years, labels and bits become eight bytes, and
// decimals text, so that a cell does not depend on its column's width. Others keep their bytes.
#pragma once

#include "connectors/mysql/binlog/alterations.h"
#include "connectors/mysql/binlog/byte_reader.h"

namespace floodmark::mysql::binlog {

// How a table map says that a column is logged.
struct LoggedForm {
  Family family = Family::kUnknown;
  std::uint8_t width = 0;  // Of the value, or of the length before a string.
  std::uint8_t precision = 0;
  std::uint8_t scale = 0;  // Or the digits of a second.
};

struct TableMap {
  TableName table;
  std::vector<LoggedForm> columns;  // Empty if one has a type that is not known.

  // Takes the event's body after the table's id and flags.
  static TableMap parse(ByteReader reader);
};

class RowLayout {
 public:
  // Returns nothing unless the map fits the columns that the table has at that point.
  static std::optional<RowLayout> of(const TableMap& map, const Alterations& table);

  std::size_t logged_columns() const { return columns_.size(); }
  // Takes one row, with a cell for each current column. `sent` has a bit for each logged one. The
  // cells point into the event and into `buffers`.
  void read(ByteReader& reader, std::string_view sent, std::vector<LogCell>& cells,
            Names& buffers) const;

 private:
  struct Placed {
    LoggedForm form;
    std::optional<std::size_t> target;
    bool is_signed = false;
  };

  static std::string_view take_value(ByteReader& reader, const Placed& column, std::string& buffer);

  std::vector<Placed> columns_;
  std::size_t targets_ = 0;
};

std::uint64_t number_in(std::string_view cell);

}  // namespace floodmark::mysql::binlog
