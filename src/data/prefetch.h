#pragma once

#include <condition_variable>
#include <deque>
#include <exception>
#include <mutex>
#include <thread>
#include <vector>

#include "data/batch.h"

namespace floodmark {

// Holds the open stream of a reader that reads several in turn. Another thread may interrupt it.
class CurrentStream : public BatchStream {
 public:
  void set(std::unique_ptr<BatchStream> stream);
  bool is_open() const { return stream_ != nullptr; }
  // Closes the stream when it ends.
  Batch next() override;
  void interrupt() override;

 private:
  std::mutex mutex_;
  std::unique_ptr<BatchStream> stream_;
};

// Reads each input in a thread of its own, a few megabytes ahead of the caller, so that reading and
// writing overlap in bounded memory. An input's exception comes out of next(). Destroying it early
// interrupts the inputs.
class Prefetch : public BatchStream {
 public:
  explicit Prefetch(std::vector<std::unique_ptr<BatchStream>> inputs);
  explicit Prefetch(std::unique_ptr<BatchStream> input, std::int64_t max_bytes = kReadAhead);
  ~Prefetch() override;

  Batch next() override;
  void interrupt() override;

 private:
  void start();
  void drain(BatchStream& input);

  std::vector<std::unique_ptr<BatchStream>> inputs_;
  std::int64_t max_bytes_ = kReadAhead;
  std::mutex mutex_;
  std::condition_variable changed_;
  std::deque<std::pair<Batch, std::int64_t>> queue_;  // Batches and their sizes in bytes.
  std::int64_t queued_bytes_ = 0;
  std::exception_ptr failure_;
  std::size_t running_ = 0;
  bool stopping_ = false;
  std::vector<std::jthread> threads_;  // Last, so that they are joined first.
};

}  // namespace floodmark
