// The part of --copy-schema that follows the rows: the indexes and the foreign keys. A table's run
// log says that they are owed until they are built, so the next run completes one that was stopped.
#pragma once

#include "plan/job/request.h"

namespace floodmark {

struct CopiedTable {
  const ResolvedRequest* request;
  std::optional<Error> error;  // Set if its indexes or keys could not be built.
};

// Takes all the tables that the run has loaded, since any may be the parent of a foreign key.
// Returns whether any was owed something.
bool finish_schema_copies(std::vector<CopiedTable>& tables, Connector& source,
                          Connector& destination, std::size_t jobs);

// Names the views, functions and the like beside the tables, which no run copies.
void warn_of_other_objects(Connector& source, const std::vector<TableName>& tables);

}  // namespace floodmark
