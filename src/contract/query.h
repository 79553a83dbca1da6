// What to read, as plain values that each source renders in its own language.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "data/type.h"
#include "floodmark/window.h"

namespace floodmark {

struct TableName {
  std::string schema;  // Empty for the default.
  std::string name;

  // Accepts table or schema.table. Each part may be in double quotes.
  static TableName parse(std::string_view text);
  bool operator==(const TableName&) const = default;
};

// TableName::parse() reads the result back.
std::string to_string(const TableName& table);

// In a change log, this column says whether the change deletes its key.
inline constexpr std::string_view kDeletedColumn = "_floodmark_deleted";

// A table, or a query to wrap as a subquery.
struct Relation {
  TableName table;
  std::string sql;
  std::optional<std::string> interval_start;  // The value of :interval_start.
  std::optional<std::string> interval_end;
  std::map<std::string, Type> types;  // Overrides the types that the source would infer.
  // A schemaless source is told which columns will be read (empty for all), and which the run needs
  // even if there are no rows to show them.
  Names listed;
  Names needed;
  Names excluded;                  // These are not read, whatever their values.
  bool without_children = false;   // Leaves out the rows of the tables that inherit from it.
  bool is_destination = false;     // floodmark wrote it, so its format is known.
  std::string snapshot;            // If set, the source reads only from this shared snapshot.
  bool needs_one_instant = false;  // A read that sees later writes too would give a false history.

  bool takes_interval = false;    // The source uses the interval, as a query that binds it does.
  bool wants_sample = false;      // Only the columns matter, so a source may fetch just some rows.
  bool rejects_bad_rows = false;  // The load will read it with a BadRowSink.

  // Accepts a table's name, or "query:SELECT ...".
  static Relation parse(std::string_view text);
  bool is_query() const { return !sql.empty(); }
  // Whether the query has this parameter, such as ":interval_start".
  bool binds(std::string_view parameter) const;
};

// Returns "table NAME" or "the query", for messages.
std::string describe(const Relation& relation);

// A column or expression that rows are compared by.
struct Cursor {
  std::string expression;             // A column's name, or SQL.
  Type type;                          // The stored type.
  ValueKind kind = ValueKind::kText;  // The compared type, such as a time for stored text.
  bool guessed = false;               // The engine has no type for it, and no value shows one.
  bool bytewise = false;              // Text ignores the engine's collation.
  // The cursor is a position in a log, whose rows never change. The source gives each position
  // once, and checks the mark itself. A loaded row need not show the whole position.
  bool is_log_position = false;
};

// Selects the rows whose cursor is in the window, and with `with_unset`, those whose cursor is
// NULL, NaN or infinite. With neither, it selects no row.
struct CursorRange {
  Cursor cursor;
  std::optional<Window> window;
  bool with_unset = false;
};

// One term of a scope.
struct Comparison {
  Cursor column;
  std::string op;  // = <> < <= > >= IN, NOT IN, IS NULL or IS NOT NULL.
  std::vector<Value> values;
};

// An AND of comparisons, which every engine evaluates alike.
using Scope = std::vector<Comparison>;

// One of `count` shares of the rows, by a column's hash or remainder. The first takes NULLs.
struct Bucket {
  std::string column;  // A name, or SQL.
  bool hashed = false;
  int index = 0;
  int count = 1;
};

// Leaves out a row with no usable cursor if another row with its key has one, which supersedes it.
struct Superseded {
  Names key;  // Columns of the relation.
  Cursor cursor;
};

struct Query {
  Names columns;  // Names or SQL, as given. Empty: all.
  std::string where;
  std::string hint;
  Scope scope;
  std::vector<CursorRange> ranges;        // All must hold.
  std::vector<CursorRange> alternatives;  // If there are any, one must hold.
  std::optional<Superseded> without;
  std::optional<Bucket> bucket;
  std::optional<std::int64_t> limit;
  std::string slice;  // One of ParallelReads::slices(), or empty.
  Schema order;       // Columns of the relation. Text sorts byte by byte.

  Query with(CursorRange range) const {
    Query narrower = *this;
    narrower.ranges.push_back(std::move(range));
    return narrower;
  }
};

// Replaces *, or an empty list, with the names of the columns.
Names expanded(const Names& items, const Schema& columns);
// Returns the column that a select item names, with or without an alias, or "" for an expression.
std::string origin_of(const std::string& item, const Schema& columns);

}  // namespace floodmark
