#include "floodmark/capture.h"
#include "cli/command.h"
#include "cli/terminal.h"
#include "options/reports.h"

namespace floodmark::cli {
namespace {

constexpr CommandGroup kCaptureGroup{
    "capture", "Show or drop what floodmark keeps at a source whose log it reads"};

void print_slot(const CaptureStatus& status) {
  const auto line = [](std::string_view label, const std::string& text) {
    if (!text.empty()) print_line(fmt::format("  {:<13}{}", label, text));
  };
  // Without a slot or a destination, nothing says how far the log has been read.
  if (status.slot.empty() && status.tables.empty()) {
    print_line("the source's log (give --dest-uri for a copy's position and lag)");
    line("ends at:", status.position);
    return line("retained:", status.retained_bytes > 0 ? size_text(status.retained_bytes) : "");
  }
  print_line(status.slot.empty() ? "the source's log" : status.slot);
  line("destination:", status.destination);
  line("tables:", excerpt(join(status.tables), 400));
  line("state:", status.is_lost     ? "lost: the next run repairs its tables"
                 : status.is_active ? "being read"
                                    : (status.slot.empty() ? "" : "idle"));
  if (status.is_lost) return;
  line("position:", status.position);
  line("lag:",
       status.lag_seconds ? fmt::format("{} s", *status.lag_seconds) : size_text(status.lag_bytes));
  if (status.retained_bytes > 0 || !status.slot.empty())
    line("retained:", size_text(status.retained_bytes));
}

int show_slots(const CaptureRequest& request, const Invocation& invocation) {
  const std::vector<CaptureStatus> slots = show_capture(request, invocation.context);
  if (invocation.json) {
    show_json(report_json(slots));
  } else if (slots.empty()) {
    say("no slots");
  } else {
    std::ranges::for_each(slots, print_slot);
  }
  return kExitDone;
}

int drop_slot(const CaptureRequest& request, const Invocation& invocation) {
  const CaptureStatus dropped = drop_capture(request, invocation.context);
  if (invocation.json) {
    show_json(report_json(std::vector{dropped}));
  } else {
    say(fmt::format("dropped the slot {}{}; the copies stay", dropped.slot,
                    dropped.publication.empty() ? "" : " and its publication"));
  }
  return kExitDone;
}

}  // namespace

std::vector<Command> capture_commands() {
  const auto request = std::make_shared<CaptureRequest>();
  const Flags flags = capture_flags(*request);
  const auto bound = [request](auto action) {
    return [request, action](Invocation& invocation) { return action(*request, invocation); };
  };
  return {{kCaptureGroup,
           "status",
           "Show the position, the lag and the log that the source retains",
           flags + capture_dest_flags(*request),
           bound(show_slots),
           {"floodmark capture status --source-uri postgresql+cdc://localhost/shop"}},
          {kCaptureGroup,
           "drop",
           "Remove a slot and its publication, and keep the copies",
           flags,
           bound(drop_slot),
           {"floodmark capture drop --source-uri postgresql+cdc://localhost/shop"}}};
}

}  // namespace floodmark::cli
