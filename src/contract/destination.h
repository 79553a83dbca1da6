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

  bool same(std::string_view a, std::string_view b) const {
    return ignores_case ? equal_ignoring_case(a, b) : a == b;
  }
};

// Refuses a name like those of floodmark's own tables.
void check_not_reserved(const TableName& table);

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
  // Refuses a load that does not fit the table. The Load must not outlive the Destination.
  virtual std::unique_ptr<Load> prepare(const LoadSpec& spec) = 0;
  // Fails if another run has stored a state since load_state().
  virtual void commit(const StateUpdate& update) = 0;
};

// Several tables whose rows and states commit at once. It holds all their locks from the start.
// They are loaded one after another, and each one's commit() only adds it to the transaction.
class Transaction {
 public:
  virtual ~Transaction() = default;

  virtual std::unique_ptr<Destination> open_destination(const TableName& table) = 0;
  virtual void commit() = 0;
};

}  // namespace floodmark
