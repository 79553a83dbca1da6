// What each connector gives the registry: all that is known of a system without a connection.
#pragma once

#include "base/uri.h"
#include "contract/connector.h"

namespace floodmark {

enum class NameOf : std::uint8_t { kTable, kColumn };

struct ConnectorKind {
  enum class Holds : std::uint8_t {
    kTables,
    kDatabases,    // Its schemas are databases, and a login often sees other applications' too.
    kFiles,        // Its schemes name object stores. A table format may follow: s3+delta.
    kTableFormat,  // Its scheme may follow an object store's.
  };

  System system;
  std::shared_ptr<Connector> (*make)(const Uri&, const Context&);
  Holds holds = Holds::kTables;
  // These adjust the names that discover suggests. Each may be null.
  std::string (*without_forbidden_characters)(std::string name, NameOf of) = nullptr;
  TableName (*without_reserved_prefix)(TableName name) = nullptr;
  // A column that its source adds, and that often repeats the row's key. Copies keep its name.
  std::string key_copy;
  bool proves_unedited = false;  // Its destinations have an EditCheck.
};

template <typename Kind>
std::shared_ptr<Connector> connector_of(const Uri& uri, const Context& context) {
  return std::make_shared<Kind>(uri, context);
}

}  // namespace floodmark
