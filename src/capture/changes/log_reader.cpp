#include "capture/changes/log_reader.h"

namespace floodmark {
namespace {

constexpr std::chrono::milliseconds kPollWait{10};

}  // namespace

LogReader::LogReader(std::unique_ptr<ChangeStream> stream, FlushBuilder builder, Limits limits)
    : stream_(std::move(stream)),
      builder_(std::move(builder)),
      limits_(limits),
      thread_([this](const std::stop_token& stop) {
        try {
          read(stop);
        } catch (...) {
          // The stream is closed at once, since a server that is shutting down waits for that.
          stream_.reset();
          const std::scoped_lock lock(mutex_);
          failure_ = std::current_exception();
          changed_.notify_all();
        }
      }) {}

void LogReader::read(const std::stop_token& stop) {
  while (!stop.stop_requested()) {
    if (builder_.is_between_transactions() && !hand_over()) {
      stream_->keep_alive();
    } else {
      stream_->poll(builder_, kPollWait);
    }
  }
}

// Offers the flush if it is due. Returns whether to read on, and waits a moment if not.
bool LogReader::hand_over() {
  std::unique_lock lock(mutex_);
  if (const auto position = std::exchange(confirmed_, std::nullopt)) {
    lock.unlock();
    stream_->confirm(*position);
    lock.lock();
  }
  const bool is_full = builder_.is_complete() || builder_.records() >= limits_.most;
  const bool is_due = is_full || is_cut_ || (is_wanted_ && builder_.records() >= limits_.least);
  if (is_due && !ready_ && !has_ended_) {
    has_ended_ = builder_.is_complete();
    ready_ = builder_.take();
    for (std::size_t i = 0; i < ready_->tables.size(); ++i)
      ready_->tables[i].bookmark = stream_->bookmark(i);
    is_cut_ = is_wanted_ = false;
    changed_.notify_all();
    return !has_ended_;
  }
  if (is_full) changed_.wait_for(lock, kPollWait);
  return !is_full;
}

std::optional<Flush> LogReader::take(bool cut, std::chrono::milliseconds wait) {
  std::unique_lock lock(mutex_);
  if (!ready_) {
    is_wanted_ = true;
    is_cut_ = is_cut_ || cut;
  }
  changed_.wait_for(lock, wait, [this] { return ready_ || failure_; });
  if (failure_ && !ready_) std::rethrow_exception(failure_);
  changed_.notify_all();
  return std::exchange(ready_, std::nullopt);
}

void LogReader::confirm(const LogPosition& position) {
  const std::scoped_lock lock(mutex_);
  confirmed_ = position;
}

}  // namespace floodmark
