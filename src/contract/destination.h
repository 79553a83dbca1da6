// One table to write to. It knows nothing of sources or windows.
//
//   const TableState& target = destination.load_state(Access::kWrite);  // Takes the lock.
//   auto load = destination.prepare(spec);                              // Writes nothing yet.
//   load->write(rows, ReadKind::kNew);
//   load->apply();
//   destination.commit({states});                                       // Rows and state at once.
//
// Destroying it before commit() leaves the table as it was. It serves one thread.
#pragma once

#include "contract/load.h"
#include "contract/table_state.h"

namespace floodmark {

enum class Access : std::uint8_t { kRead, kWrite };

struct NameRules {
  std::size_t max_bytes = std::string::npos;
  bool ignores_case = false;
  // Says why no column can have this name, as in "PostgreSQL reserves it", or returns "". It may be
  // null.
  std::string (*obstacle)(const std::string& column) = nullptr;

  bool same(std::string_view a, std::string_view b) const {
    return ignores_case ? equal_ignoring_case(a, b) : a == b;
  }
};

// Refuses a name like those of floodmark's own tables.
void check_not_reserved(const TableName& table);

// Proves that nothing but a source's own loads has changed a table.
class EditCheck {
 public:
  virtual ~EditCheck() = default;

  // Call before the load reads the table. Returns whether the table is as `seal` left it, with this
  // many `rows`: those in which the column `valid_to`, if one is named, is NULL. No seal proves
  // nothing.
  virtual bool is_intact(const std::string& seal, std::int64_t rows,
                         const std::string& valid_to) = 0;
  // Call after Load::apply(), and after is_intact(). Returns "" if no proof can be had.
  virtual std::string seal() = 0;
};

// Runs the statements of --before-sql and --after-sql.
class UserSql {
 public:
  enum class Safety : std::uint8_t {
    kNone,  // Each takes effect at once.
    kRows,  // They are a part of the load's transaction, which DDL would commit.
    kWhole,
  };
  using Rows = std::vector<std::vector<std::optional<std::string>>>;

  virtual ~UserSql() = default;

  virtual Safety safety() const = 0;
  virtual std::string quoted_table() const = 0;
  virtual void perform(const std::string& statement) = 0;
  virtual Rows ask(const std::string& query) = 0;
};

class Destination {
 public:
  virtual ~Destination() = default;

  // These two need no connection.
  virtual NameRules name_rules() const = 0;
  virtual bool only_replaces() const { return false; }

  // With kWrite, first takes the table's lock and holds it until commit(). With kRead, creates
  // nothing and locks nothing. The methods below need this one first.
  virtual const TableState& load_state(Access access) = 0;
  // Returns nullopt if the table has no such page.
  virtual std::optional<std::string> read_page(const std::string& name) = 0;
  // Returns the type that a new column would get, or nullopt if the destination has no types of its
  // own.
  virtual std::optional<Type> stored_type(const Type& /*type*/) { return std::nullopt; }
  // Refuses a load that does not fit the table. The Load must not outlive the Destination.
  virtual std::unique_ptr<Load> prepare(const LoadSpec& spec) = 0;
  // Fails if another run has stored a state since load_state().
  virtual void commit(const StateUpdate& update) = 0;

  // Returns null unless the destination can tell cheaply whether a table was edited.
  virtual EditCheck* edit_check() { return nullptr; }
  // Returns null unless the destination speaks SQL.
  virtual UserSql* user_sql() { return nullptr; }
};

// Reads and moves on the states of many tables in a few statements.
class BulkStates {
 public:
  struct Change {
    TableName table;  // As read() named it.
    std::string source;
    std::string from;  // The checkpoint before and after.
    std::string to;
  };

  virtual ~BulkStates() = default;

  // Locks nothing. It leaves out each table's columns and key, and has_rows if it has no state.
  virtual std::vector<TableState> read(const std::vector<TableName>& tables) = 0;
  // Fails as transient, with nothing stored, if another run has changed one of the checkpoints.
  virtual void store(const std::vector<Change>& changes) = 0;
};

// Several tables whose rows and states commit at once. It holds all their locks from the start.
// They are written one after another, and each one's commit() only adds it to the transaction.
class Transaction {
 public:
  virtual ~Transaction() = default;

  virtual std::unique_ptr<Destination> open_destination(const TableName& table) = 0;
  virtual void commit() = 0;
};

}  // namespace floodmark
