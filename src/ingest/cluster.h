// A load whose rows other processes move. This one plans it and commits it, and each of those gets
// a task and returns a receipt. Both are text, and mean something to the same release only. A task
// holds the URIs as they were given.
#pragma once

#include <functional>

#include "core/destination.h"
#include "core/source.h"
#include "floodmark/ingest.h"

namespace floodmark {

// How a Run has its rows staged.
class Cluster {
 public:
  virtual ~Cluster() = default;

  // Whether the rows are none that the source can read, so that there is no window or mark.
  virtual bool brings_rows() const { return false; }
  // Called when the load is planned, also in a dry run.
  virtual void expect(const std::string& ticket) = 0;
  // Inside the source's snapshot. The receipts, in the order of their rows; or nothing if this
  // process must read the query itself.
  virtual std::optional<Names> stage(Source& source, const Query& query,
                                     Completeness completeness) = 0;
};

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
IngestReport commit_frame(IngestRequest request, const Schema& columns, const std::string& ticket,
                          const Names& receipts, const Context& context);

}  // namespace floodmark
