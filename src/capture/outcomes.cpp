#include "capture/outcomes.h"

#include "base/redaction.h"
#include "base/unreachable.h"

namespace floodmark {
namespace {

constexpr std::chrono::seconds kFirstRetry{2};
constexpr std::chrono::seconds kLatestRetry{300};
constexpr int kMostMissedSnapshots = 3;

}  // namespace

Outcome& Outcomes::of(const NamedRequest& table) {
  Outcome*& found = by_name_[table.name + "\n" + table.request.dest_table];
  if (found == nullptr) found = &all_.emplace_back(Outcome{table.name, table.request.dest_table});
  return *found;
}

void Outcomes::fail(Member& member, const Error& error) const {
  Outcome& outcome = member.outcome;
  member.way = Way::kFailed;
  outcome.error = error;
  if (!is_stream_) return;
  const auto wait = std::min(kFirstRetry * (1 << std::min(outcome.failures++, 10)), kLatestRetry);
  outcome.retry_at = Clock::now() + wait;
  const std::scoped_lock lock(mutex_);
  context_.warn(fmt::format("{}: {} It is left behind, and tried again in {} s.", outcome.name,
                            outcome.error->what(), wait.count()));
}

bool Outcomes::attempt(Member& member, const std::function<void()>& work) const {
  try {
    with_redacted_errors(hides_values(member.request), [&] {
      try {
        work();
      } catch (const OutsideSnapshot& cause) {
        if (++member.outcome.missed_snapshots % kMostMissedSnapshots == 0) throw;
        throw ExamineAgain(cause.what());
      }
    });
    return true;
  } catch (const Error& error) {
    if (error.transient() || error.kind() == ErrorKind::kCancelled || is_about_connecting(error))
      throw;
    fail(member, error);
    return false;
  }
}

}  // namespace floodmark
