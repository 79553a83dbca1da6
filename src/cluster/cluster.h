// A load whose rows other processes move. This one plans it and commits it, and each of those gets
// a task and returns a receipt. Both are text, and mean something to the same release only. A task
// holds the URIs as they were given.
#pragma once

#include <functional>

#include "contract/destination.h"
#include "contract/source.h"
#include "floodmark/ingest.h"

namespace floodmark {

// Gives each task to run_task(), once or more, and returns one receipt for each.
using TaskRunner = std::function<Names(const Names& tasks)>;

// ingest(), with a read cut into about `width` tasks.
IngestReport ingest_with(const IngestRequest& request, std::size_t width, const TaskRunner& runner,
                         const Context& context);
std::string run_task(const std::string& task, const Context& context);

// For rows that the other processes have already. The request names no source.
std::string plan_frame(IngestRequest request, const Schema& columns, const Context& context);
std::string stage_frame(const std::string& ticket, std::unique_ptr<BatchStream> rows,
                        const Context& context);
IngestReport commit_frame(const IngestRequest& request, const Schema& columns,
                          const std::string& ticket, const Names& receipts, const Context& context);

}  // namespace floodmark
