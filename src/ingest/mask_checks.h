// Masks that would leak a value, or make a load lose or double rows.
#pragma once

#include "ingest/job.h"
#include "ingest/run_log.h"

namespace floodmark {

// Those that need no destination.
void check_masks(const Job& job, const Source& source, const Context& context);

// Notes the job's masks in the log. Refuses if rows that stay in the table were masked otherwise.
void adopt_masks(const Job& job, const Recalled& recalled, const std::string& table, RunLog& log);

}  // namespace floodmark
