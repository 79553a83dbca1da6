// The reports as --json prints them.
#pragma once

#include <nlohmann/json.hpp>

#include "floodmark/capture.h"
#include "floodmark/discover.h"
#include "floodmark/history.h"
#include "floodmark/maintain.h"
#include "floodmark/preview.h"
#include "floodmark/tables.h"

namespace floodmark::options {

using Json = nlohmann::ordered_json;

Json report_json(const IngestReport& report, bool dry_run);
Json report_json(const VerifyReport& report);
Json report_json(const Preview& preview);
Json report_json(const TablesReport<IngestReport>& report, bool dry_run);
Json report_json(const TablesReport<VerifyReport>& report);
Json report_json(const std::vector<DiscoveredTable>& tables);
Json report_json(const std::vector<PastRun>& runs);
Json report_json(const std::vector<MaintainedTable>& tables);
Json report_json(const std::vector<StateEntry>& entries);
Json report_json(const std::vector<CaptureStatus>& slots);
std::string_view name_of(RowDifference::Kind kind);

}  // namespace floodmark::options
