// A query may name one column several times, once for each field that is taken from it. These read
// it once.
#pragma once

#include "contract/query.h"
#include "data/batch.h"

namespace floodmark {

// Returns the query with each item once.
Query without_repeats(Query query);

using ReadRows = std::function<std::unique_ptr<BatchStream>(const Query&, const WireSchema&)>;
// The result has all the `columns`.
std::unique_ptr<BatchStream> read_distinct(const Query& query, const WireSchema& columns,
                                           const ReadRows& read);

}  // namespace floodmark
