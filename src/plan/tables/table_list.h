// Expands the entries of a TablesRequest into one request for each table.
#pragma once

#include "contract/connector.h"
#include "floodmark/tables.h"

namespace floodmark {

// A pattern matches nothing. That is refused, but a stream waits for a table to come back.
class NoTableMatches : public Error {
 public:
  explicit NoTableMatches(std::string_view message) : Error(ErrorKind::kRefused, message) {}
};

struct NamedRequest {
  std::string name;  // As in TableResult.
  IngestRequest request;
  std::optional<Error> refusal;     // It fails this table only.
  std::optional<TableName> listed;  // Its name in the source's catalog.
};

// Refuses a pattern or an --only that matches nothing.
std::vector<NamedRequest> list_requests(TablesRequest request, Connector& source,
                                        Connector& destination);

// Returns warnings of the source's tables that a run file lacks, and of those that the source has
// lost and the destination still holds. `location` is the source's, and `loaded` are the run's
// tables as the destination names them.
Names table_notes(const TablesRequest& request, const std::vector<NamedRequest>& tables,
                  Connector& source, Connector& destination, const std::string& location,
                  const Names& loaded);

bool has_pattern(const Transfer& transfer, Connector& source);
void check_is_one_table(const Transfer& transfer, Connector& source);

}  // namespace floodmark
