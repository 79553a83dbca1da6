// Reads a table or query of SQLite or libSQL, whose values decide the types of its columns.
//
// The rows are scanned once for their types. A load with a cursor stores the findings, so that
// later runs read only their window. A read that meets a value which needs another type goes on to
// its end, and fails as transient; the next attempt has the new types.
#pragma once

#include <mutex>

#include "connectors/sqlite/catalog.h"
#include "connectors/sqlite/values.h"
#include "sql/sql_connector.h"

namespace floodmark::sqlite {

class ValueConnection : public CatalogConnection {
 public:
  virtual std::unique_ptr<BatchStream> read_watched(const std::string& sql,
                                                    const WireSchema& columns,
                                                    ValueWatcher watcher) = 0;
  std::unique_ptr<BatchStream> read(const std::string& sql, const WireSchema& columns) final {
    return read_watched(sql, columns, nullptr);
  }
};

// Maps a digest of a column's relation, SQL and declaration to ObservedColumn::findings().
using Findings = std::map<std::string, unsigned>;

// A failed read leaves its findings here for the next attempt.
struct SharedFindings {
  std::mutex mutex;
  Findings findings;
};

// connect() must give a ValueConnection.
class ValueConnector : public SqlConnector {
 public:
  using SqlConnector::SqlConnector;

  std::unique_ptr<Source> open_source(const Relation& relation) final;
  NameRules name_rules() const final { return {.ignores_case = true}; }

 private:
  std::shared_ptr<SharedFindings> shared_ = std::make_shared<SharedFindings>();
};

}  // namespace floodmark::sqlite
