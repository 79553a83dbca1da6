#include <unistd.h>

#include "cli/command.h"
#include "core/failure.h"
#include "floodmark/ingest.h"
#include "options/reports.h"

namespace floodmark::cli {
namespace {

using namespace floodmark::options;

enum class ProgressStyle : std::uint8_t { kInteractive, kSpinner, kLog, kNone };

struct Options {
  IngestRequest request;
  ProgressStyle progress = ProgressStyle::kInteractive;
};

Flags flags_of(Options& given) {
  Flags flags = ingest_flags(given.request, [](const std::string& note) { say("note: " + note); });
  std::erase_if(flags, [](const Flag& flag) { return flag.name == "progress"; });
  flags.push_back(
      {"progress", "STYLE", "interactive (the default, on a terminal), log or none",
       choice<ProgressStyle>(given.progress, {"interactive", "spinner", "log", "none"})});
  return flags;
}

std::function<void(std::int64_t)> progress_printer(ProgressStyle style) {
  const bool logs = style == ProgressStyle::kLog;
  if (style == ProgressStyle::kNone || (!logs && isatty(STDERR_FILENO) == 0)) return {};
  return [logs, last = std::chrono::steady_clock::now()](std::int64_t rows) mutable {
    const auto now = std::chrono::steady_clock::now();
    if (now - last < std::chrono::milliseconds(logs ? 5000 : 100)) return;
    last = now;
    std::fputs(fmt::format("{}{} rows read{}", logs ? "" : "\r", rows, logs ? "\n" : "").c_str(),
               stderr);
  };
}

void print_plan(const IngestReport& report) {
  const IngestPlan& plan = report.plan;
  const auto line = [](std::string_view label, const std::string& text) {
    fmt::print("{:<13}{}\n", label, text.empty() ? "none" : text);
  };
  line("source:", plan.source);
  line("destination:", fmt::format("{}, table {}", plan.destination, plan.table));
  line("strategy:", std::string(to_string(report.strategy)));
  line("key:", join(plan.key));
  line("window:",
       report.window ? fmt::format("{} in {}", report.window->expression, to_string(*report.window))
                     : "");
  for (const std::string& read : plan.reads) line("read:", read);
  line("creates:", plan.creates);
  for (const SchemaChange& change : report.schema_changes) line("change:", to_string(change));
  line("commit:", plan.atomicity);
}

void print_summary(const IngestReport& report) {
  for (const SchemaChange& change : report.schema_changes) say("note: " + to_string(change) + ".");
  say(fmt::format("{} into {}: {} read, {} inserted, {} updated, {} deleted{} ({:.2f} s)",
                  to_string(report.strategy), report.plan.table, report.rows.read,
                  report.rows.inserted, report.rows.updated, report.rows.deleted,
                  report.mark ? "; mark " + report.mark->text() : "", report.seconds));
}

}  // namespace

Command ingest_command() {
  const auto options = std::make_shared<Options>();
  return {"", "ingest", "Load a table, or what is new in it", flags_of(*options),
          [options](Invocation& invocation) {
            invocation.context.on_progress = progress_printer(options->progress);
            const IngestReport report = ingest(options->request, invocation.context);
            if (invocation.json) {
              print_json(report_json(report, options->request.dry_run));
            } else {
              options->request.dry_run ? print_plan(report) : print_summary(report);
            }
            return kExitDone;
          }};
}

}  // namespace floodmark::cli
