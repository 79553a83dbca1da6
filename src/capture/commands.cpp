// show_capture() and drop_capture().
#include "base/failure.h"
#include "connectors/registry.h"
#include "floodmark/capture.h"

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

}  // namespace

std::vector<CaptureStatus> show_capture(const CaptureRequest& request, const Context& context) {
  return statuses(request, *log_at(request, context));
}

CaptureStatus drop_capture(const CaptureRequest& request, const Context& context) {
  const auto log = log_at(request, context);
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
