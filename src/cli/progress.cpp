#include "cli/progress.h"

#include <cmath>

#include "base/failure.h"
#include "cli/metrics_server.h"
#include "cli/terminal.h"

namespace floodmark::cli {
namespace {

using namespace std::chrono_literals;

std::string span_text(double seconds) {
  const std::int64_t whole = std::llround(std::ceil(seconds));
  if (whole < 60) return fmt::format("{} s", whole);
  if (whole < 3600) return fmt::format("{} min {} s", whole / 60, whole % 60);
  return fmt::format("{} h {} min", whole / 3600, whole % 3600 / 60);
}

std::string status_line(const StreamStatus& status) {
  RowCounts rows;
  std::int64_t repairs = 0;
  for (const StreamStatus::Table& table : status.tables) {
    rows += table.rows;
    repairs += table.repairs;
  }
  const auto failing = std::ranges::count(status.tables, true, &StreamStatus::Table::has_failed);
  const auto lag = lag_seconds(status);
  return fmt::format("{}: {} rows read, {}{} behind{}{}",
                     status.is_connected ? "following the log" : "reconnecting",
                     with_commas(rows.read), lag ? fmt::format("{:.1f} s and ", *lag) : "",
                     size_text(status.lag_bytes),
                     repairs > 0 ? fmt::format(", repairs: {}", repairs) : "",
                     failing > 0 ? fmt::format(", tables failing: {}", failing) : "");
}

}  // namespace

// The time left covers only the read. A keyed strategy applies the rows after that.
std::string ProgressDisplay::Running::line() const {
  const double elapsed = std::chrono::duration<double>(Clock::now() - start).count();
  const double rate = static_cast<double>(rows) /
                      std::max(std::chrono::duration<double>(last_rows - start).count(), 0.001);
  const bool is_reading = rows > 0 && rows < expected && Clock::now() - last_rows < 2s;
  return fmt::format("{}: {} rows read, {}/s, {}", excerpt(name, 60), with_commas(rows),
                     with_commas(std::llround(rate)),
                     is_reading ? span_text(static_cast<double>(expected - rows) / rate) + " left"
                                : span_text(elapsed) + " so far");
}

ProgressDisplay::ProgressDisplay(ProgressStyle style)
    : is_live_(style < ProgressStyle::kLog && is_interactive()),
      estimates_(is_live_ || style == ProgressStyle::kLog),
      log_every_(style == ProgressStyle::kLog ? 5s : 30s) {
  if (style == ProgressStyle::kNone) return;
  ticker_ = std::jthread([this](const std::stop_token& stop) {
    std::unique_lock lock(mutex_);
    while (!ticks_.wait_for(lock, stop, 100ms, [&stop] { return stop.stop_requested(); })) show();
  });
}

ProgressDisplay::~ProgressDisplay() {
  ticker_ = {};
  if (is_live_) show_live({});
}

void ProgressDisplay::show() {
  Names lines;
  for (Running& table : running_) {
    if (is_live_) {
      lines.push_back(table.line());
    } else if (Clock::now() - table.last_logged >= log_every_) {
      table.last_logged = Clock::now();
      say(table.line());
    }
  }
  if (status_ && is_live_) {
    lines.push_back(status_line(*status_));
  } else if (status_ && Clock::now() - status_logged_ >= log_every_) {
    status_logged_ = Clock::now();
    say(status_line(*status_));
  }
  if (is_live_) show_live(lines);
}

void ProgressDisplay::show_status(const StreamStatus& status) {
  const std::scoped_lock lock(mutex_);
  status_ = status;
}

void ProgressDisplay::update(const std::string& name, const std::function<void(Running&)>& change) {
  const std::scoped_lock lock(mutex_);
  const auto found = std::ranges::find(running_, name, &Running::name);
  change(found != running_.end() ? *found : running_.emplace_back(Running{name}));
}

TableEvents ProgressDisplay::events() {
  TableEvents events;
  events.on_start = [this](const std::string& name) { update(name, [](Running&) {}); };
  events.on_progress = [this](const std::string& name, std::int64_t rows) {
    update(name, [rows](Running& table) {
      table.rows = rows;
      table.last_rows = Clock::now();
    });
  };
  events.on_end = [this](const TableResult<IngestReport>& result) {
    const std::scoped_lock lock(mutex_);
    std::erase_if(running_, [&result](const Running& table) { return table.name == result.name; });
  };
  if (estimates_) {
    events.on_expected = [this](const std::string& name, std::int64_t rows) {
      update(name, [rows](Running& table) { table.expected = rows; });
    };
  }
  return events;
}

}  // namespace floodmark::cli
