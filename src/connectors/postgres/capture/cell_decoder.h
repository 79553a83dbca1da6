#pragma once

#include "connectors/postgres/capture/definition.h"
#include "connectors/postgres/client/session.h"

namespace floodmark::postgres {

// Decodes the log's values as a binary COPY's are. The log cannot print a value, so those that are
// wanted as text go back to the server to be printed, many at a time. `types` has each column's.
std::unique_ptr<CellDecoder> make_cell_decoder(Session& session, const std::vector<ObjectId>& types,
                                               const WireSchema& columns);

}  // namespace floodmark::postgres
