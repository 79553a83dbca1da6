#pragma once

#include "scratch/duckdb/dialect.h"
#include "scratch/duckdb/session.h"

namespace floodmark::duckdb {

// The tables of a database, as read at construction. DuckDB's catalog functions go through every
// table whatever is asked of them, so a run of many tables must not ask once for each.
class Catalog {
 public:
  explicit Catalog(DuckSession& session);

  std::vector<ListedTable> tables() const;
  TableName resolve(const TableName& name) const;
  std::optional<TableInfo> inspect(DuckSession& session, const DuckDialect& dialect,
                                   const TableName& table) const;
  std::vector<TableLink> links() const;
  // Returns the identity that ensure_identity() stored, or "".
  std::string identity(const TableName& table) const;

 private:
  struct Entry {
    std::string create;  // Empty for a view.
    std::string comment;
    Names key;
    std::vector<Reference> references;
    mutable std::optional<TableInfo> inspected;  // A view may change with no DDL, and so has none.
  };

  Names schemas_;
  std::map<std::pair<std::string, std::string>, Entry> entries_;
};

Schema describe(DuckSession& session, const std::string& select);
TableFacts facts(DuckSession& session, const TableName& table);
std::optional<TableDefinition> definition_to_rebuild(DuckSession& session,
                                                     const DuckDialect& dialect,
                                                     const TableName& table);
std::string ensure_identity(DuckSession& session, const DuckDialect& dialect,
                            const TableName& table);

}  // namespace floodmark::duckdb
