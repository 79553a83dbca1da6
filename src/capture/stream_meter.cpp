#include "capture/stream_meter.h"

#include "capture/changes/change_rows.h"

namespace floodmark {
namespace {

constexpr std::chrono::seconds kLookEvery{1};
constexpr std::size_t kMostLogEnds = 3600;

double seconds_of(std::int64_t micros) { return static_cast<double>(micros) / kMicrosPerSecond; }

}  // namespace

StreamMeter::StreamMeter(const StreamOptions& options, const Outcomes& outcomes)
    : options_(options), outcomes_(outcomes) {}

void StreamMeter::look(ChangeLog& log) {
  if (Clock::now() < next_look_) return;
  next_look_ = Clock::now() + kLookEvery;
  const double now = seconds_of(micros_of(Instant::now()));
  status_.is_connected = true;
  if (const auto slot = log.measure(); slot && !slot->position.empty()) {
    status_.retained_bytes = slot->retained_bytes;
    if (unreached_.size() == kMostLogEnds) unreached_.pop_back();
    unreached_.push_back({now, slot->position, slot->lag_bytes});
    update_lag(log);
  }
  report();
}

void StreamMeter::note_applied(ChangeLog& log, const LogPosition& position,
                               std::int64_t commit_micros) {
  status_.position = position;
  status_.is_connected = true;
  status_.current_at =
      std::max(status_.current_at, seconds_of(std::min(commit_micros, micros_of(Instant::now()))));
  update_lag(log);
  report();
}

void StreamMeter::note_disconnected() {
  status_.is_connected = false;
  unreached_.clear();
  report();
}

void StreamMeter::update_lag(ChangeLog& log) {
  const auto bytes_to = [&](const LogEnd& end) {
    return end.bytes -
           (status_.position.empty() ? 0 : log.bytes_between(end.position, status_.position));
  };
  const auto is_reached = [&](const LogEnd& end) {
    return bytes_to(end) <= 0 && status_.position >= end.position;
  };
  for (; !unreached_.empty() && is_reached(unreached_.front()); unreached_.pop_front())
    status_.current_at = std::max(status_.current_at, unreached_.front().seconds);
  status_.lag_bytes =
      unreached_.empty() ? 0 : std::max<std::int64_t>(bytes_to(unreached_.back()), 0);
}

void StreamMeter::report() {
  if (!options_.on_status) return;
  status_.tables.clear();

  for (const Outcome& outcome : outcomes_.all()) {
    if (outcome.is_copy) continue;
    status_.tables.push_back({outcome.name, outcome.dest_table, outcome.report.rows,
                              outcome.report.repairs, outcome.error.has_value()});
  }
  options_.on_status(status_);
}

}  // namespace floodmark
