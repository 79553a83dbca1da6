#pragma once

#include "plan/source_state.h"

namespace floodmark {

// Chooses the files to read by the table's ledger, and records them in the commit that loads them.
std::unique_ptr<SourceState> file_ledger(const ResolvedRequest& request,
                                         files::ListedFiles& source);

}  // namespace floodmark
