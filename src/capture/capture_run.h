#pragma once

#include "floodmark/tables.h"
#include "run/row_copier.h"

namespace floodmark {

// Does ingest_tables() for a source whose log is read. `copier` makes the first copies.
TablesReport<IngestReport> capture_tables(const TablesRequest& request, const Context& context,
                                          const TableEvents& events, RowCopier& copier);

}  // namespace floodmark
