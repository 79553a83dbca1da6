// Tells, for discover, how cdc would find a table's changes, and what keeps it from a cheaper
// method.
#pragma once

#include "contract/connector_kind.h"
#include "floodmark/discover.h"

namespace floodmark {

class ChangeMethods {
 public:
  // `destination` is null if it is not known.
  ChangeMethods(Connector& source, const ConnectorKind* destination);

  // Sets the method and the advice of a table whose strategy is chosen.
  void advise(Source& source, DiscoveredTable& table);

 private:
  // Call while the error is being handled. It rethrows one that should end the command.
  std::string as_obstacle(const Error& error) const;
  Names obstacles_to_log(Source& source);
  std::string obstacle_to_versions(Source& source) const;

  bool reads_log_;
  const ConnectorKind* destination_;
  std::unique_ptr<ChangeLog> log_;  // Null if the source has none.
  Names missing_rights_;
};

}  // namespace floodmark
