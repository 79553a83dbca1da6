// What ingest and run share: a load with its progress, its summary and its metrics.
#pragma once

#include "cli/command.h"
#include "cli/progress.h"

namespace floodmark::cli {

struct Watching {
  ProgressStyle progress = ProgressStyle::kInteractive;
  std::string metrics_file;
};

Flags watching_flags(Watching& watching);

// For a run that ends before it has a request.
void record_refusal(const Watching& watching, bool dry_run);

// These return the exit status.
int load_table(const IngestRequest& request, const Watching& watching, Invocation& invocation);
int load_tables(const TablesRequest& request, const Watching& watching, Invocation& invocation);

}  // namespace floodmark::cli
