#pragma once

#include <atomic>
#include <exception>
#include <functional>

#include "contract/source.h"
#include "floodmark/stream.h"

namespace floodmark {

// The state of a Stream: the source's session, and the rows that are coming from it.
class Stream::State : public BatchStream {
 public:
  // Once every row has been handed out, `finished` is set and `on_end` gets the source back.
  State(std::unique_ptr<Source> source, Schema columns, std::shared_ptr<std::atomic<bool>> finished,
        std::function<void(std::unique_ptr<Source>)> on_end);

  ReadSnapshot& snapshot() const { return *snapshot_; }
  const Schema& columns() const { return columns_; }
  // `rows` must read from snapshot().
  void start(std::unique_ptr<BatchStream> rows) { rows_ = std::move(rows); }

  // After a failure it keeps throwing, so that the failure never looks like the end.
  Batch next() override;
  // Call this if writing the rows failed, so that no mark covers them.
  void take_back() { *finished_ = false; }

 private:
  std::unique_ptr<Source> source_;
  std::unique_ptr<ReadSnapshot> snapshot_;
  Schema columns_;
  std::shared_ptr<std::atomic<bool>> finished_;
  std::function<void(std::unique_ptr<Source>)> on_end_;
  std::exception_ptr failure_;
  std::unique_ptr<BatchStream> rows_;
};

}  // namespace floodmark
