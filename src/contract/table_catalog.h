// Lists a source's tables, for a run of many.
#pragma once

#include <memory>

#include "contract/source_roles.h"
#include "floodmark/error.h"

namespace floodmark {

struct ListedTable {
  enum class Kind : std::uint8_t {
    kTable,
    kView,       // Covers anything whose rows come from other tables.
    kPartition,  // Its rows are read through its parent.
  };

  TableName name;
  Kind kind = Kind::kTable;
  bool in_default_schema = false;
  std::vector<TableName> parents;  // The tables whose reads give this one's rows too.
  std::string own_copy_name;       // If set, the source says that copies have this name.

  TableName copy_name() const {
    return own_copy_name.empty() ? name : TableName{name.schema, own_copy_name};
  }
};

// A table cannot be read in the snapshot that the others share.
class OutsideSnapshot : public Error {
 public:
  explicit OutsideSnapshot(std::string_view cause) : Error(ErrorKind::kBusy, cause) {}
};

// A snapshot of several relations, which lasts as long as this object does. Thread-safe.
class HeldSnapshot {
 public:
  virtual ~HeldSnapshot() = default;

  // Returns the transactions that were open just before the snapshot was taken.
  virtual const std::vector<OpenTransaction>& open_transactions() const = 0;
  // Returns a value for Relation::snapshot, or throws OutsideSnapshot.
  virtual std::string share(const Relation& relation) const = 0;
};

class TableCatalog {
 public:
  virtual ~TableCatalog() = default;

  virtual std::vector<ListedTable> list_tables() = 0;
  // Names the views, functions and the like in these schemas, each with its kind: "view sales".
  virtual Names other_objects(const Names& /*schemas*/) { return {}; }
  // Pass the relations from Source::info(). Returns null if sessions cannot share a snapshot.
  virtual std::unique_ptr<HeldSnapshot> hold_snapshot(const std::vector<Relation>& /*relations*/) {
    return nullptr;
  }
};

}  // namespace floodmark
