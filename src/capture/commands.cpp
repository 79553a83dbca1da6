// show_capture() and drop_capture().
#include "base/failure.h"
#include "connectors/registry.h"
#include "floodmark/capture.h"
#include "state/checkpoint.h"

namespace floodmark {
namespace {

std::unique_ptr<ChangeLog> log_at(const CaptureRequest& request, const Context& context) {
  auto log = make_connector(request.source_uri, context, "--source-uri")->open_log();
  if (!log) refuse("floodmark reads no log of this system, so it has made nothing there.");
  return log;
}

std::vector<CaptureStatus> statuses(const CaptureRequest& request, ChangeLog& log) {
  const std::string& named = request.slot.empty() ? log.options().slot : request.slot;
  std::vector<CaptureStatus> found;
  for (const std::string& slot : named.empty() ? log.slots() : Names{named}) {
    log.use(slot);
    if (auto status = log.status()) found.push_back(*std::move(status));
  }
  if (!named.empty() && found.empty())
    fail(ErrorKind::kSource, "{} has no slot {}.{}", log.location(), named,
         suggestion(named, log.slots()));
  return found;
}

// Returns the states of the destination's tables that follow a log with no slots.
std::vector<LogState> followers_in(Connector& destination, std::string& location) {
  std::vector<LogState> followers;
  for (const TableName& table : destination.loaded_tables()) {
    const TableState target = destination.open_destination(table)->load_state(Access::kRead);
    if (location.empty()) location = target.location;
    for (const StoredState& state : target.states) {
      const auto log = checkpoint_or_empty(state, target).log;
      if (log && log->slot.empty()) followers.push_back(*log);
    }
  }
  return followers;
}

CaptureStatus status_without_slots(const CaptureRequest& request, ChangeLog& log,
                                   const Context& context) {
  if (!request.slot.empty()) refuse("this source has no slots. Give --dest-uri instead of --slot.");
  if (const Names missing = log.missing_rights(); !missing.empty())
    refuse("the source's log cannot be read: {}.", join(missing, ". Also, "));
  log.slot_state();
  const LogPosition end = log.end();
  CaptureStatus status = log.status().value();
  if (request.dest_uri.empty()) return status;
  status.position = end;
  for (const LogState& state :
       followers_in(*make_connector(request.dest_uri, context, "--dest-uri"), status.destination)) {
    const Lineage lineage = log.trace({TableName::parse(state.table), state.definition}, state);
    if (!lineage.is_related) continue;
    status.tables.push_back(state.table);
    status.is_lost = status.is_lost || !lineage.gap.empty();
    if (lineage.gap.empty())
      status.position = std::min(status.position, lineage.moved.value_or(state).position);
  }
  if (status.tables.empty())
    fail(ErrorKind::kDestination, "no table in --dest-uri follows the log of {}.", log.location());
  status.lag_bytes = log.bytes_between(status.position, end);
  status.lag_seconds = log.seconds_between(status.position, end);
  return status;
}

}  // namespace

std::vector<CaptureStatus> show_capture(const CaptureRequest& request, const Context& context) {
  const auto log = log_at(request, context);
  return log->has_slots() ? statuses(request, *log)
                          : std::vector{status_without_slots(request, *log, context)};
}

CaptureStatus drop_capture(const CaptureRequest& request, const Context& context) {
  const auto log = log_at(request, context);
  if (!log->has_slots())
    refuse("floodmark has made nothing at this source, so there is nothing to drop.");
  const std::vector<CaptureStatus> found = statuses(request, *log);
  if (found.empty()) fail(ErrorKind::kSource, "floodmark has no slot in {}.", log->location());
  if (found.size() > 1) {
    Names choices;
    for (const CaptureStatus& each : found)
      choices.push_back(each.slot +
                        (each.destination.empty() ? "" : " (into " + each.destination + ")"));
    refuse("floodmark has several slots there. Choose one with --slot: {}.", join(choices));
  }
  log->use(found[0].slot);
  log->claim();
  log->drop();
  return found[0];
}

}  // namespace floodmark
