// A request with its defaults filled in and its options parsed. Resolving one needs no connection,
// and refuses whatever is wrong with the request itself.
#pragma once

#include "contract/connector.h"
#include "floodmark/request.h"
#include "plan/job/findings.h"

namespace floodmark {

// The inherited `strategy` is always set.
struct ResolvedRequest : IngestRequest {
  bool strategy_is_default = false;  // The user named none, and the destination allows a choice.
  bool from_log = false;             // The source's URI asks for the changes in its log.
  bool only_checks = false;  // A run of many tables is checking this one before it loads any.
  Relation relation;
  TableName table;                        // The destination table.
  std::optional<std::int64_t> row_limit;  // --sql-limit and --yield-limit as one number.
  std::optional<Step> lookback_step;      // Empty for a --lookback of 0.
  std::optional<DeleteLimit> delete_limit;
  std::int64_t reject_limit = 0;
  std::vector<TableName> linked;  // As in LoadSpec.
  std::shared_ptr<Findings> findings = std::make_shared<Findings>();

  bool reads_overlap() const { return cursor_boundary == CursorBoundary::kClosed; }
  bool starts_over() const { return full_refresh || strategy == kReplace; }
  bool has_user_sql() const { return !before_sql.empty() || !after_sql.empty(); }
};

// Fills in default table names, in the form that the connectors open. Call it before the rest.
void name_tables(Transfer& transfer, const Connector& source, const Connector& destination);

Relation relation_of(const Transfer& transfer);
Relation relation_of(const IngestRequest& request);

ResolvedRequest resolve(const IngestRequest& named, const Connector& source,
                        const Destination& destination);

}  // namespace floodmark
