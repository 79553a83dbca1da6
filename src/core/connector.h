// One database, named by a URI. Making a Connector opens nothing.
#pragma once

#include <memory>

#include "core/destination.h"
#include "core/source.h"
#include "floodmark/context.h"
#include "floodmark/error.h"

namespace floodmark {

class Connector;

// One state of several relations, which lasts as long as this does.
class HeldSnapshot {
 public:
  virtual ~HeldSnapshot() = default;

  // Those that were open just before it was taken, as Source::open_writers() gives them.
  virtual const std::vector<OpenWriter>& writers() const = 0;
  // A Source whose every answer comes from that state, by a connector to the same database. Safe
  // from any thread. Throws OutsideSnapshot if it cannot.
  virtual std::unique_ptr<Source> open_source(Connector& connector,
                                              const Relation& relation) const = 0;
};

class OutsideSnapshot : public Error {
 public:
  explicit OutsideSnapshot(std::string_view cause) : Error(ErrorKind::kBusy, cause) {}
};

// Must be owned by a shared_ptr: what it opens keeps it alive.
class Connector : public std::enable_shared_from_this<Connector> {
 public:
  explicit Connector(Context context) : context_(std::move(context)) {}
  virtual ~Connector() = default;

  const Context& context() const { return context_; }

  // The table to open, from what the user typed, which may be nothing, or a path. `otherwise` is
  // the name that the source has for it. Empty if one must be given.
  virtual std::string table_for(const std::string& typed, const std::string& otherwise) const {
    return typed.empty() ? otherwise : typed;
  }
  // What a destination calls that table unless it is told. Empty if nothing suggests a name.
  virtual std::string name_elsewhere(const std::string& typed) const {
    return typed.starts_with("query:") ? "" : typed;
  }
  // For a load from here that names none.
  virtual WriteStrategy usual_strategy() const { return WriteStrategy::kReplace; }

  // The cursor that a load from here follows unless it replaces. Empty if the user must name one.
  virtual std::string usual_cursor() const { return ""; }

  // A missing table or database is an error.
  virtual std::unique_ptr<Source> open_source(const Relation& relation) = 0;
  // These two refuse unless the system can be a destination.
  virtual std::unique_ptr<Destination> open_destination(const TableName& table);
  // Every table that has stored state.
  virtual std::vector<TableName> loaded_tables();

  // For many tables.

  // Whether it holds named tables, which list_tables() gives. Otherwise that refuses.
  virtual bool has_catalog() const { return false; }
  virtual std::vector<ListedTable> list_tables();
  // From now on, a connection that has served one table well is kept for the next.
  virtual void reuse_connections() {}
  virtual bool loads_one_at_a_time() const { return false; }
  // The relations are as their Sources give them. Null if sessions cannot share a snapshot.
  virtual std::unique_ptr<HeldSnapshot> hold_snapshot(const std::vector<Relation>& /*relations*/) {
    return nullptr;
  }

  // Says that this process will write through `writer` while it reads through this connector.
  // DuckDB opens a file either for reading or for writing, and PostgreSQL must not wait for its own
  // load.
  virtual void expect_writes(const Connector& /*writer*/) {}

 private:
  Context context_;
};

}  // namespace floodmark
