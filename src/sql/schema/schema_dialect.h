// How one engine spells a TableDesign. What it cannot spell exactly is listed, and never guessed.
#pragma once

#include "sql/connection/connection.h"

namespace floodmark {

struct NewTable {
  TableName name;
  Schema columns;
  Names key;
  std::map<std::string, std::string> clauses;  // By column. Each begins with a space.
  std::string in_key;                          // It follows the key's columns.
  std::string options;                         // They follow the closing bracket.
  Names before;                                // These statements run before CREATE TABLE.
  Names after;
  Names left_out;

  // `key_now` is the key, or is empty if that is added later.
  std::string create_statement(const Dialect& dialect, const Names& key_now) const;
};

// Maps the columns of unique indexes and foreign keys to the most columns that one of those has.
using KeySizes = std::map<std::string, std::size_t>;
KeySizes exactly_indexed(const TableDesign& design);

// A part of the work that follows the rows. It runs in a transaction of its own.
struct BuildStep {
  enum class Stage : std::uint8_t {
    kIndexes,
    kConstraints,  // These lock two tables, and so run one at a time.
    kChecks,
  };

  Stage stage;
  std::function<void(SqlConnection&)> run;

  static BuildStep of(Stage stage, Names statements);
};
using BuildSteps = std::vector<BuildStep>;

class SchemaDialect {
 public:
  virtual ~SchemaDialect() = default;

  // Adds all of the design but its indexes and foreign keys. Of those, it lists any that the table
  // will not be able to have.
  void apply(const TableDesign& design, NewTable& table) const;

  // Returns why it cannot be built on a table with these columns, or "".
  virtual std::string obstacle(const IndexDesign& /*index*/, const Schema& /*columns*/) const {
    return "";
  }
  virtual std::string obstacle(const ForeignKeyDesign& /*key*/) const { return ""; }

  // Returns the names, in lower case, that a new index or constraint in this schema cannot have.
  virtual Names taken_names(SqlConnection& connection, const std::string& schema) const = 0;
  virtual bool names_indexes_by_table() const { return false; }
  virtual bool has_descending_indexes() const { return true; }
  virtual BuildSteps add_indexes(const TableName& table, const Schema& columns,
                                 const std::vector<IndexDesign>& indexes) const;
  virtual BuildSteps add_foreign_keys(const TableName& table,
                                      const std::vector<ForeignKeyDesign>& keys) const = 0;
  // Returns the steps that complete what an earlier run began. `found` is what the table has.
  virtual BuildSteps complete(const TableName& /*table*/, const TableDesign& /*wanted*/,
                              const TableDesign& /*found*/) const {
    return {};
  }

 protected:
  virtual const WriteDialect& sql() const = 0;
  virtual std::string_view engine() const = 0;

  // Returns the SQL of a default that is a function, or "". `is_utc` is about a kNow.
  virtual std::string function_sql(ColumnDefault::Kind kind, const Type& type,
                                   bool is_utc) const = 0;
  virtual std::string default_clause(const std::string& value, const Type& /*type*/) const {
    return " DEFAULT " + value;
  }
  // These three return false if the table cannot have it. A table's own comment has no column.
  virtual bool add_counter(NewTable& table, const Column& column, const Counter& counter) const = 0;
  virtual bool add_comment(NewTable& table, const std::string& column,
                           const std::string& comment) const;
  virtual bool stamp_on_update(NewTable& /*table*/, const Column& /*column*/) const {
    return false;
  }

  virtual std::string create_index(const TableName& table, const IndexDesign& index) const;
  // Returns a list such as: "a", "b" DESC
  std::string index_columns(const IndexDesign& index) const;
  // `parent` is the parent's name, as the clause must spell it.
  std::string foreign_key_clause(const ForeignKeyDesign& key, const std::string& parent) const;

 private:
  void add_column(const TableDesign& design, const ColumnDesign& wanted, NewTable& table) const;
  std::string value_sql(const std::string& value, const Type& source, const Type& type) const;
};

// Whether the first serves wherever the second would.
bool covers(const IndexDesign& found, const IndexDesign& wanted);
bool is_same_link(const ForeignKeyDesign& a, const ForeignKeyDesign& b);

}  // namespace floodmark
