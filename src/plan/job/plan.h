// One commit's work, as a value: what to read, how to apply it, and what to store with it.
#pragma once

#include "floodmark/ingest.h"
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
  RunLog log;         // This run is not recorded in it yet.
  StateUpdate state;  // The table's states, with this source's checkpoint taken out.
  // Names another source that has loaded the table, if this is a first append. The run then fails
  // if it finds any of its rows in the table already.
  std::string earlier_source;

  // A value of these columns may not fit the type that it was given, and measuring might find one.
  Names guessed;
  std::vector<TextColumn> text_columns;

  bool fills = false;   // It rereads the loaded rows, to fill in a column that they lack.
  bool probes = false;  // It reads the rows at UpperBound::probe, which decide the checkpoint.
  bool is_last = true;
  ChangeMethod method = ChangeMethod::kNone;
  std::string method_reason;

  // On a cluster, only an error's text tells which column it is about.
  bool may_have_caused(const Error& error) const {
    return error.kind() == ErrorKind::kData &&
           std::ranges::any_of(guessed, [&error](const std::string& name) {
             return contains(error.what(), "column \"" + name + "\"");
           });
  }
  std::vector<Query> queries() const {
    std::vector<Query> all;
    all.reserve(reads.size());
    for (const Read& read : reads) all.push_back(read.query);
    return all;
  }
};

}  // namespace floodmark
