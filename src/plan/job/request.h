// A request with its defaults filled in and its texts parsed. Making one needs no connection, and
// refuses all that is wrong with the request itself.
#pragma once

#include "contract/connector.h"
#include "floodmark/request.h"

namespace floodmark {

// Its strategy is always set.
struct ResolvedRequest : IngestRequest {
  bool strategy_is_default = false;  // The user named none, and the destination allows a choice.
  Relation relation;
  TableName table;                        // The destination's.
  std::optional<std::int64_t> row_limit;  // --sql-limit and --yield-limit as one number.
  std::optional<Step> lookback_step;      // Empty for a --lookback of 0.
  std::optional<DeleteLimit> delete_limit;
};

// Fills in the tables that were not given, in the form that their connectors open. The functions
// below take a request whose tables are named.
void name_tables(Transfer& transfer, const Connector& source, const Connector& destination);

Relation relation_of(const Transfer& transfer);
Relation relation_of(const IngestRequest& request);

ResolvedRequest resolve(const IngestRequest& named, const Connector& source,
                        const Destination& destination);

}  // namespace floodmark
