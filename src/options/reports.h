// The reports as --json prints them.
#pragma once

#include "floodmark/ingest.h"
#include "floodmark/verify.h"
#include "options/json.h"

namespace floodmark::options {

Json report_json(const IngestReport& report, bool dry_run);
Json report_json(const VerifyReport& report);
std::string_view name_of(RowDifference::Kind kind);

}  // namespace floodmark::options
