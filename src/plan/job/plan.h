// One commit's work, as a value: what to read, how to apply it, and what to store with it.
#pragma once

#include "plan/job/job.h"
#include "state/run_log.h"

namespace floodmark {

struct Read {
  Query query;
  ReadKind kind = ReadKind::kNew;
};

struct Plan {
  std::vector<Read> reads;
  std::optional<Window> window;
  Routes routes;
  LoadSpec spec;

  Checkpoint checkpoint;
  RunLog log;          // Without this run.
  StateUpdate others;  // The table's states, with this source's checkpoint taken out.
  // Set for a first append to a table that this other source has loaded. No row may be in it.
  std::string earlier_source;

  bool fills = false;   // It reads the loaded rows again, for a column that they lack.
  bool probes = false;  // It reads UpperBound::probe, and what it finds decides the checkpoint.
  bool is_last = true;
};

}  // namespace floodmark
