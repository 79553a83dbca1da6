// One database, named by a URI. Making a Connector opens nothing.
#pragma once

#include "contract/change_log.h"
#include "contract/destination.h"
#include "contract/own_loads.h"
#include "contract/source.h"
#include "contract/table_catalog.h"
#include "floodmark/maintain.h"

namespace floodmark {

struct ConnectorTraits {
  WriteStrategy default_strategy = kReplace;  // Used if the request names no strategy.
  // Every strategy but replace follows this cursor by default. If empty, the user must name one.
  std::string default_cursor;
  std::string file;  // The path of an embedded database.
  bool loads_one_at_a_time = false;
  bool commits_many_tables = false;    // Needs transactional DDL, on staging tables too.
  bool commits_linked_tables = false;  // The same, but only for loads that are enlisted.
  bool lists_slowly = false;           // loaded_tables() lists every file of a bucket.
  bool reads_log = false;              // The URI asks for the changes in its log.
  // A flush from a log grows to so many changes. Where a load rewrites files, more are cheaper.
  std::int64_t most_changes = 1'000'000;
};

// What a source says of one table, for a request that does not.
struct TableDefaults {
  WriteStrategy strategy = kReplace;
  bool is_chosen = false;  // The user wrote that strategy in the source's own settings.
  std::string cursor;      // Every strategy but replace follows it.
  std::optional<Step> lookback;
  bool takes_interval = false;
};

// Tables that foreign keys link, directly or not. Parents come before their children.
struct LinkedGroup {
  std::vector<std::size_t> positions;  // In the list that was asked about.
  std::vector<TableName> tables;       // As the database spells them.
};

class Maintenance {
 public:
  virtual ~Maintenance() = default;

  virtual MaintainedTable maintain(const TableName& table, bool is_dry_run) = 0;
};

// A Connector must be owned by a shared_ptr, since what it opens keeps it alive.
class Connector : public std::enable_shared_from_this<Connector> {
 public:
  explicit Connector(Context context, ConnectorTraits traits = {})
      : context_(std::move(context)), traits_(std::move(traits)) {}
  virtual ~Connector() = default;

  const Context& context() const { return context_; }
  const ConnectorTraits& traits() const { return traits_; }

  // Returns the table to open for what the user typed, which may be empty or a path. `otherwise` is
  // the source's name for the table. Returns "" if the user must give one.
  virtual std::string table_for(const std::string& typed, const std::string& otherwise) const {
    return typed.empty() ? otherwise : typed;
  }
  // Returns the default destination table, or "" if nothing suggests a name.
  virtual std::string default_dest_table(const std::string& typed) const {
    return typed.starts_with("query:") ? "" : typed;
  }

  // It needs no connection.
  virtual TableDefaults defaults_for(const Relation& /*relation*/) const {
    return {.strategy = traits_.default_strategy, .cursor = traits_.default_cursor};
  }

  // A missing table or database is an error.
  virtual std::unique_ptr<Source> open_source(const Relation& relation) = 0;
  // These two refuse unless the system can be a destination.
  virtual std::unique_ptr<Destination> open_destination(const TableName& table);
  virtual std::vector<TableName> loaded_tables();  // Lists the tables with stored state.
  // Locks the tables. Returns null unless one commit can span several.
  virtual std::shared_ptr<Transaction> begin(const std::vector<TableName>& /*tables*/) {
    return nullptr;
  }
  // Leaves out a table that is linked to none of the others.
  virtual std::vector<LinkedGroup> linked_groups(const std::vector<TableName>& /*tables*/) {
    return {};
  }
  virtual SchemaBuilder* schema_builder() { return nullptr; }
  // Returns null unless the system is a lake.
  virtual Maintenance* maintenance() { return nullptr; }
  // Returns null unless the system has named tables.
  virtual TableCatalog* catalog() { return nullptr; }

  // Returns null unless the system has a log that floodmark can read. It connects when it is used.
  virtual std::unique_ptr<ChangeLog> open_log() { return nullptr; }
  virtual BulkStates* bulk_states() { return nullptr; }

  // From now on, a connection that has served one table is kept for the next.
  virtual void reuse_connections() {}
  // Closes the connections that are kept, so that others can open a database file.
  virtual void close_connections() {}
  // Says that this process will write through `writer` while it reads through this connector.
  void expect_writes(const Connector& writer) {
    own_loads_ = writer.own_loads_;
    written_file_ = writer.traits_.file;
  }

 protected:
  std::shared_ptr<OwnLoads> own_loads_ = std::make_shared<OwnLoads>();
  std::string written_file_;

 private:
  Context context_;
  ConnectorTraits traits_;
};

}  // namespace floodmark
