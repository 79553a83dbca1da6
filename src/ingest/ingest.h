// The library's entry points for loads. They choose between reading a source's tables and its log.
#pragma once

#include "contract/connector.h"
#include "floodmark/ingest.h"
#include "floodmark/tables.h"
#include "run/row_copier.h"

namespace floodmark {

// Runs ingest() with this copier, and with this source unless it is null.
IngestReport ingest_from(std::shared_ptr<Connector> source, const IngestRequest& request,
                         const Context& context, std::shared_ptr<RowCopier> copier);

// Is ingest_tables(), with every table's rows moved by `copier`.
TablesReport<IngestReport> ingest_tables_by(const TablesRequest& request, const Context& context,
                                            const TableEvents& events,
                                            const std::shared_ptr<RowCopier>& copier);

}  // namespace floodmark
