// A run in Prometheus's text format. docs/monitoring.md lists the metrics.
#pragma once

#include <array>
#include "floodmark/tables.h"

namespace floodmark::options {

inline constexpr std::array kRowCountNames = {
    std::pair{"read", &RowCounts::read}, std::pair{"inserted", &RowCounts::inserted},
    std::pair{"updated", &RowCounts::updated}, std::pair{"deleted", &RowCounts::deleted},
    std::pair{"rejected", &RowCounts::rejected}};

// A run that failed as a whole has no tables. `run` is the label that identifies its series.
std::string metrics_text(const TablesReport<IngestReport>& report, bool succeeded,
                         const std::string& run);

}  // namespace floodmark::options
