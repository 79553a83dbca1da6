// The reports as --json prints them.
#pragma once

#include "floodmark/discover.h"
#include "floodmark/history.h"
#include "floodmark/tables.h"
#include "options/json.h"

namespace floodmark::options {

Json report_json(const IngestReport& report, bool dry_run);
Json report_json(const VerifyReport& report);
Json report_json(const TablesReport<IngestReport>& report, bool dry_run);
Json report_json(const TablesReport<VerifyReport>& report);
Json report_json(const std::vector<DiscoveredTable>& tables);
Json report_json(const std::vector<PastRun>& runs);
std::string_view name_of(RowDifference::Kind kind);

}  // namespace floodmark::options
