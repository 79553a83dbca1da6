// What --copy-schema carries over, beyond a table's columns and their types. It names no engine's
// syntax, so that any engine can spell it.
#pragma once

#include "contract/query.h"
#include "floodmark/error.h"

namespace floodmark {

struct ColumnDefault {
  enum class Kind : std::uint8_t {
    kValue,
    kNow,  // In a column with no zone, this is the session's time.
    kUtcNow,
    kToday,
    kRandomUuid,
    kExpression,
  };

  Kind kind = Kind::kExpression;
  std::string value;          // The text of a kValue.
  std::string sql;            // As the source spells it.
  bool stands_alone = false;  // That SQL means the same in any database of the source's engine.
};

// Numbers the new rows: an identity, a sequence or an AUTO_INCREMENT.
struct Counter {
  std::int64_t next = 1;
  std::int64_t step = 1;
  bool is_always = false;  // An INSERT may not give a value of its own.
};

struct ColumnDesign {
  std::string name;
  Type type;  // As it is offered to the destination. A catalog leaves it unset.
  bool not_null = false;
  std::optional<ColumnDefault> default_value;
  std::optional<Counter> counter;
  bool is_stamped_on_update = false;  // MySQL's ON UPDATE CURRENT_TIMESTAMP.
  std::string comment;
};

struct IndexDesign {
  enum class Kind : std::uint8_t { kPlain, kUnique, kUniqueConstraint, kPrimaryKey };

  std::string name;
  Kind kind = Kind::kPlain;
  Names columns;
  Names descending;  // Those of the columns.

  bool is_unique() const { return kind != Kind::kPlain; }
};

struct ForeignKeyDesign {
  enum class Timing : std::uint8_t { kImmediate, kDeferrable, kDeferred };

  std::string name;
  Names columns;
  TableName parent;
  Names parent_columns;
  std::string on_delete = "NO ACTION";
  std::string on_update = "NO ACTION";
  Timing timing = Timing::kImmediate;
  bool is_validated = true;
};

struct TableDesign {
  std::string engine;  // As in NativeType. It is empty if the catalog has told only a part.
  std::vector<ColumnDesign> columns;
  std::vector<IndexDesign> indexes;
  std::vector<ForeignKeyDesign> foreign_keys;
  std::string comment;
  Names left_out;  // Each names something that the design cannot hold, such as "trigger audit".
};

// A loaded table, and the indexes and foreign keys that it should have.
struct OwedSchema {
  TableName table;
  TableDesign design;
  std::optional<Error> error;
};

class SchemaBuilder {
 public:
  virtual ~SchemaBuilder() = default;

  // Adds those that are missing, with up to `jobs` statements at a time. A table's failure goes
  // into its `error`, and what turns out impossible into its design's `left_out`.
  virtual void build(std::vector<OwedSchema>& tables, std::size_t jobs) = 0;
};

}  // namespace floodmark
