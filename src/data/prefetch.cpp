#include "data/prefetch.h"

#include <arrow/util/byte_size.h>

namespace floodmark {
namespace {

// A batch counts as at least this size, which also bounds the number of queued batches.
constexpr std::int64_t kMinBatchBytes = kReadAhead / 32;
constexpr std::chrono::milliseconds kInterruptEvery{100};

}  // namespace

void CurrentStream::set(std::unique_ptr<BatchStream> stream) {
  const std::scoped_lock lock(mutex_);
  stream_ = std::move(stream);
}

Batch CurrentStream::next() {
  Batch batch = stream_ ? stream_->next() : nullptr;
  if (!batch) set(nullptr);
  return batch;
}

void CurrentStream::interrupt() {
  const std::scoped_lock lock(mutex_);
  if (stream_) stream_->interrupt();
}

Prefetch::Prefetch(std::vector<std::unique_ptr<BatchStream>> inputs) : inputs_(std::move(inputs)) {
  start();
}

Prefetch::Prefetch(std::unique_ptr<BatchStream> input, std::int64_t max_bytes)
    : max_bytes_(max_bytes) {
  inputs_.push_back(std::move(input));
  start();
}

void Prefetch::start() {
  running_ = inputs_.size();
  for (const auto& input : inputs_) threads_.emplace_back([this, &input] { drain(*input); });
}

Prefetch::~Prefetch() {
  std::unique_lock lock(mutex_);
  stopping_ = true;
  changed_.notify_all();
  // An interrupt that lands between two statements is lost, so it is repeated.
  while (!changed_.wait_for(lock, kInterruptEvery, [this] { return running_ == 0; }))
    Prefetch::interrupt();
}

void Prefetch::interrupt() {
  for (const auto& input : inputs_) input->interrupt();
}

void Prefetch::drain(BatchStream& input) {
  std::exception_ptr failure;
  try {
    while (Batch batch = input.next()) {
      const std::int64_t bytes = std::max(arrow::util::TotalBufferSize(*batch), kMinBatchBytes);
      std::unique_lock lock(mutex_);
      queue_.emplace_back(std::move(batch), bytes);
      queued_bytes_ += bytes;
      changed_.notify_all();
      changed_.wait(lock, [this] { return stopping_ || queued_bytes_ < max_bytes_; });
      if (stopping_) break;
    }
  } catch (...) {
    failure = std::current_exception();
  }
  const std::scoped_lock lock(mutex_);
  if (!failure_) failure_ = std::move(failure);
  --running_;
  changed_.notify_all();
}

Batch Prefetch::next() {
  std::unique_lock lock(mutex_);
  changed_.wait(lock, [this] { return failure_ || !queue_.empty() || running_ == 0; });
  if (failure_) std::rethrow_exception(failure_);
  if (queue_.empty()) return nullptr;
  Batch batch = std::move(queue_.front().first);
  queued_bytes_ -= queue_.front().second;
  queue_.pop_front();
  changed_.notify_all();
  return batch;
}

}  // namespace floodmark
