#pragma once

#include "connectors/mysql/capture/cell_decoder.h"

namespace floodmark::mysql {

// Takes a snapshot on `reader`, with no lock, and finds its exact place in the log. The result has
// nothing held. Fails as busy if that takes longer than `patience`.
LogSnapshot place_snapshot(LogServer& server, LogConnection& reader,
                           const std::vector<LoggedTable>& tables, CellDecoders& decoders,
                           std::chrono::milliseconds patience);

}  // namespace floodmark::mysql
