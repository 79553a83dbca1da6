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

  // table or schema.table, each part as it is or in double quotes.
  static TableName parse(std::string_view text);
  bool operator==(const TableName&) const = default;
};

// A text that TableName::parse reads back.
std::string to_string(const TableName& table);

// The column of a change that says whether it deletes its key.
inline constexpr std::string_view kDeletedColumn = "_floodmark_deleted";

// A table, or a query to wrap as a subquery.
struct Relation {
  TableName table;
  std::string sql;
  std::optional<std::string> interval_start;  // For the query's :interval_start.
  std::optional<std::string> interval_end;
  std::map<std::string, Type> types;  // For some columns, if the source would have to infer them.
  // For a source with no schema: the columns that will be read, if not all, and those that the run
  // needs, which a source with no rows cannot show.
  Names listed;
  Names needed;
  bool without_children = false;  // Leaves out the rows of the tables that inherit from it.
  bool is_destination = false;    // floodmark wrote it, so its spelling is not in doubt.

  std::string snapshot;  // If set, every answer of the source comes from this shared snapshot.

  // A table's name, or "query:SELECT ...".
  static Relation parse(std::string_view text);
  bool is_query() const { return !sql.empty(); }
  // Whether the query has this parameter, such as ":interval_start".
  bool binds(std::string_view parameter) const;
};

// "table NAME" or "the query", for messages.
std::string describe(const Relation& relation);

// Something that rows are compared by.
struct Cursor {
  std::string expression;             // A column's name, or SQL.
  Type type;                          // As stored.
  ValueKind kind = ValueKind::kText;  // As compared. It differs for times stored as text, say.
  bool guessed = false;               // The engine has no type for it, and no value shows one.
  bool bytewise = false;              // Text ignores the engine's collation.
  // It is a position in a log, whose rows never change. The source gives each position once, and
  // checks the mark itself. A loaded row need not show the whole position.
  bool is_log_position = false;
};

// Rows by their cursor: those in the window, and perhaps those with no usable cursor (NULL, NaN or
// infinite). With neither, no row.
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

// Leaves out a row with no usable cursor if another row with its key has one, and so outranks it.
struct Superseded {
  Names key;  // Columns of the relation.
  Cursor cursor;
};

struct Query {
  Names columns;  // Names or SQL, as given. Empty: all.
  std::string where;
  std::string hint;
  Scope scope;
  std::vector<CursorRange> ranges;  // All must hold.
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

// A column list with one item for each column of its result.
Names expanded(const Names& items, const Schema& columns);
// The column that an item of a column list is, perhaps under another name; else "".
std::string origin_of(const std::string& item, const Schema& columns);

}  // namespace floodmark
