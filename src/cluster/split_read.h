#pragma once

#include "cluster/tasks.h"
#include "floodmark/db_reader.h"
#include "floodmark/request.h"

namespace floodmark {

// A read that is planned here and carried out by other processes, in types that Spark has. It holds
// the source's snapshot for as long as it lives.
class SplitRead {
 public:
  // Of the request, only what says which rows and columns counts.
  SplitRead(IngestRequest request, const Context& context);

  const WireSchema& columns() const { return whole_.written; }
  // Fixes the window, from --interval-start to --interval-end or the cursor's greatest value, both
  // included. With no column, it cuts by the source's slices. Each result is a ReadTask.
  Names tasks(const Partitioning& partitioning);

  bool holds_snapshot() const { return source_ != nullptr; }

  // Fails for a value that Spark would take for another.
  static std::unique_ptr<BatchStream> open(const std::string& task, const Context& context);

 private:
  IngestRequest request_;
  std::unique_ptr<Source> source_;
  std::unique_ptr<ReadSnapshot> snapshot_;
  ReadTask whole_;
};

}  // namespace floodmark
