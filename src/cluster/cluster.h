// A load whose rows are moved by other processes, such as Spark executors. This process plans and
// commits; each executor gets a task and returns a receipt. Both are text that only the same
// release can read. A task holds the URIs as they were given.
#pragma once

#include "contract/source.h"
#include "floodmark/ingest.h"
#include "floodmark/tables.h"

namespace floodmark {

// Gives each task to run_task(), once or more, and returns one receipt for each.
using TaskRunner = std::function<Names(const Names& tasks)>;

// Runs ingest() with each read cut into about `width` tasks.
IngestReport ingest_with(const IngestRequest& request, std::size_t width, const TaskRunner& runner,
                         const Context& context);
TablesReport<IngestReport> ingest_tables_with(TablesRequest request, std::size_t width,
                                              const TaskRunner& runner, const Context& context);
std::string run_task(const std::string& task, const Context& context);

// These three load a data frame, whose rows the executors already have. The request has no source.
std::string plan_frame(IngestRequest request, const Schema& columns, const Context& context);
std::string stage_frame(const std::string& ticket, std::unique_ptr<BatchStream> rows,
                        const Context& context);
IngestReport commit_frame(const IngestRequest& request, const Schema& columns,
                          const std::string& ticket, const Names& receipts, const Context& context);

}  // namespace floodmark
