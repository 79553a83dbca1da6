#pragma once

#include "cluster/tasks.h"
#include "floodmark/db_reader.h"
#include "floodmark/request.h"

namespace floodmark {

// A read that is planned here and carried out by other processes, in types that Spark has. It holds
// the source's snapshot for as long as it lives.
class SplitRead {
 public:
  // Only the request's choice of rows and columns is used.
  SplitRead(IngestRequest request, const Context& context);

  const WireSchema& columns() const { return whole_.written; }
  // Returns ReadTasks as text. Their window runs from --interval-start to --interval-end or the
  // cursor's MAX, both included. With no partition column, they follow the source's slices.
  Names tasks(const Partitioning& partitioning);

  bool holds_snapshot() const { return source_ != nullptr; }

  // The stream fails on an infinite date or time, which Spark would misread.
  static std::unique_ptr<BatchStream> open(const std::string& task, const Context& context);

 private:
  IngestRequest request_;
  std::unique_ptr<Source> source_;
  std::unique_ptr<ReadSnapshot> snapshot_;
  ReadTask whole_;
};

}  // namespace floodmark
