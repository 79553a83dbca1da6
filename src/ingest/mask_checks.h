// Masks that would leak a value, or make a load lose or double rows.
#pragma once

#include "ingest/job.h"
#include "ingest/run_log.h"

namespace floodmark {

// Those that need no destination.
void check_masks(const Job& job, const Source& source, const Context& context);

// The table's masks after this job. Refuses if rows that stay in it were masked otherwise, from any
// source.
RunLog::Masks masks_to_store(const Job& job, const Recalled& recalled, const std::string& table,
                             const Context& context);

}  // namespace floodmark
