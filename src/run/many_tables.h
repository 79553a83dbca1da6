#pragma once

#include "floodmark/tables.h"
#include "run/row_copier.h"

namespace floodmark {

// Does ingest_tables() for a source whose tables are read, rather than its log.
TablesReport<IngestReport> load_tables(const TablesRequest& request, const Context& context,
                                       const TableEvents& events,
                                       const std::shared_ptr<RowCopier>& copier);

}  // namespace floodmark
