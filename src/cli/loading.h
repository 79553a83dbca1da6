// What ingest and run share: a load with its progress, its summary and its metrics.
#pragma once

#include "cli/command.h"
#include "cli/progress.h"

namespace floodmark::cli {

struct Monitoring {
  ProgressStyle progress = ProgressStyle::kInteractive;
  std::string metrics_file;
  std::string metrics_addr;
};

Flags monitoring_flags(Monitoring& monitoring);

// Writes the metrics of a run that was refused before it had a request.
void record_refusal(const Monitoring& monitoring, bool dry_run);

// These return the exit status.
int load_table(IngestRequest request, const Monitoring& monitoring, Invocation& invocation);
int load_tables(TablesRequest request, const Monitoring& monitoring, Invocation& invocation);

}  // namespace floodmark::cli
