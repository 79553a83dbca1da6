// A checkpoint is a Parquet file with one action a row, and one column for each kind of action.
#pragma once

#include "connectors/delta/log.h"
#include "formats/format.h"

namespace floodmark::delta {

// Reads a checkpoint, one of its parts, or a sidecar.
void read_actions(files::Input input, const std::function<void(Json)>& take);

// Returns the checkpoint's bytes, and the number of its actions.
std::pair<std::shared_ptr<arrow::Buffer>, std::int64_t> checkpoint_of(const LogState& state);

}  // namespace floodmark::delta
