#pragma once

#include "contract/source.h"
#include "floodmark/context.h"

namespace floodmark {

// Reads the query's rows in the source's own order. If the read can be sliced, it uses up to
// `sessions` connections. The stream must not outlive the snapshot.
std::unique_ptr<BatchStream> read_sliced(ReadSnapshot& snapshot, const Query& query,
                                         const WireSchema& columns, std::size_t sessions,
                                         const Context& context);

}  // namespace floodmark
