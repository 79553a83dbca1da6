// Masks that would leak a value, or make a load lose or double rows.
#pragma once

#include "ingest/job.h"
#include "ingest/run_log.h"

namespace floodmark {

// Those that need no destination.
void check_masks(const Job& job, const Source& source, const Context& context);

// Refuses to compare a masked column without a mask, which would print the source's values.
void check_masks_are_given(const Selection& selection, const Recalled& recalled);

// The table's masks after this job. Refuses if rows that stay in it were masked otherwise, from any
// source.
RunLog::Masks masks_to_store(const Job& job, const Recalled& recalled, const std::string& table,
                             const Context& context);

}  // namespace floodmark
