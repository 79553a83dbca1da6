// The facts of a table that its rows in the binlog lack: names, signs, labels and character sets.
#pragma once

#include <map>

#include "connectors/mysql/binlog/words.h"
#include "contract/change_log.h"

namespace floodmark::mysql::binlog {

// The types of one family are logged alike, but for their size.
enum class Family : std::uint8_t {
  kWhole,
  kYear,
  kBits,
  kOneLabel,
  kLabels,
  kSingle,
  kDouble,
  kFixedPoint,
  kDay,
  kClock,
  kDayAndClock,
  kInstant,
  kString,
  kBinaryJson,
  kUnknown
};

// A type as information_schema or a statement spells it.
struct DeclaredType {
  std::string base;  // In lower case.
  Names arguments;   // Sizes or labels. An integer's display width is left out.
  bool is_unsigned = false;
  bool is_zero_filled = false;

  // Takes the words of the type, and leaves those that follow.
  static DeclaredType take(Words& words);
  static DeclaredType parse(const std::string& text);
  Family family() const;
  int size(std::size_t argument) const;  // 0 if there is none.

  bool operator==(const DeclaredType&) const = default;
};

// Whether each value stays as it is, and the log's older rows can be read as the new type.
bool is_widening(const DeclaredType& was, const DeclaredType& is);

struct DeclaredColumn {
  std::string name;
  std::string type;
  std::string charset;     // Empty unless it holds text.
  std::string expression;  // Identifies the expression of a generated column.
  bool is_nullable = true;
  bool counts = false;     // It is AUTO_INCREMENT.
  bool is_filled = false;  // If it were added, the rows would show a value other than NULL.

  bool operator==(const DeclaredColumn&) const = default;
};

struct Definition {
  std::vector<DeclaredColumn> columns;
  std::size_t hashes = 0;  // MariaDB logs a column after the others for each long unique index.
  std::map<std::string, Names> unique;  // The indexes of NOT NULL columns, by name in lower case.
  std::string charset;
  std::string created;  // On this server. Altering a table may change it.
  // A stored column depends on the session that computes it, so rebuilding the table may change it.
  bool has_unsteady_column = false;

  // Letter case does not count.
  const DeclaredColumn* find(std::string_view name) const;

  // Throws Error for a damaged text.
  static Definition parse(const std::string& text);
  std::string text() const;

  bool operator==(const Definition&) const = default;
};

// Says what the two definitions show. The log's statements tell the rest.
Drift drift_between(const Definition& former, const Definition& now);

}  // namespace floodmark::mysql::binlog
