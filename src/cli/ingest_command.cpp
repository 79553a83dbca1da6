#include <unistd.h>

#include "cli/flags.h"
#include "cli/json.h"
#include "core/failure.h"
#include "floodmark/ingest.h"

namespace floodmark::cli {
namespace {

enum class ProgressStyle : std::uint8_t { kInteractive, kSpinner, kLog, kNone };

struct Options {
  IngestRequest request;
  ProgressStyle progress = ProgressStyle::kInteractive;
};

Setter step(std::optional<Step>& target) {
  return [&target](const std::string& value) { target = Step::parse(value); };
}

// Other loaders' flags that change no data, so that their commands run as they are.
Flag ignored(const std::string& name, const std::string& value) {
  return {name, value, "",
          [name](const std::string&) { say(fmt::format("note: --{} does nothing here.", name)); },
          Flag::Use::kRepeatable};
}

Flags flags_of(Options& options) {
  IngestRequest& request = options.request;
  Flags flags = transfer_flags(request);
  flags.insert(
      flags.end(),
      {
          {"incremental-strategy", "STRATEGY",
           "replace (the default), append (the default from files and Kafka), merge, upsert, "
           "delete+insert, "
           "scd2 or cdc",
           [&request](const std::string& value) {
             request.strategy = parse_write_strategy(value);
           }},
          {"incremental-key", "CURSOR",
           "The column or SQL expression that tells which rows are new",
           text(request.incremental_key)},
          {"step", "STEP", "Commit in steps of the cursor, such as 1d or 100000",
           step(request.step)},
          {"lookback", "STEP", "Read this much below the mark again, such as 2h or 1000",
           step(request.lookback)},
          {"null-cursor", "RULE", "Rows whose cursor is NULL: include (the default), skip or error",
           choice<NullCursor>(request.null_cursor, {"include", "skip", "error"})},
          {"cursor-boundary", "BOUNDARY",
           "closed (the default) reads the overlap again; open reads only above the mark",
           choice<CursorBoundary>(request.cursor_boundary, {"closed", "open"})},
          {"sql-limit", "ROWS",
           "Read this many rows at most; with a cursor, the lowest and their ties",
           count(request.sql_limit)},
          {"yield-limit", "PAGES", "The same, in pages", count(request.yield_limit)},
          {"page-size", "ROWS", "The rows in a page of --yield-limit (default: 50000)",
           count(request.page_size)},
          {"max-deletes", "N|N%", "Fail, with nothing changed, rather than remove more rows",
           text(request.max_deletes)},
          {"schema-change", "RULE",
           "evolve (the default) adds and widens columns; fail refuses all drift",
           choice<SchemaDrift>(request.schema_change, {"evolve", "fail"})},
          {"state-name", "NAME", "Keep the mark under this name instead of the source's address",
           text(request.state_name)},
          {"source-is-complete", "", "The rows that the source shows are all there should be",
           turn_on(request.source_is_complete)},
          {"full-refresh", "", "Forget the mark and reload the table, in one commit",
           turn_on(request.full_refresh)},
          {"dry-run", "", "Make every check and print the plan, but change nothing",
           turn_on(request.dry_run)},
          {"extract-parallelism", "N",
           "Read a large table on this many connections (default: half the cores, up to 4)",
           count(request.extract_parallelism)},
          {"progress", "STYLE", "interactive (the default, on a terminal), log or none",
           choice<ProgressStyle>(options.progress, {"interactive", "spinner", "log", "none"})},
          {"filesystem-incremental", "", "Load each of a source's files once",
           turn_on(request.filesystem_incremental)},
          {"partition-by", "COLUMNS", "Lay a folder or a Delta table out by these columns",
           list(request.partition_by), Flag::Use::kRepeatable},
          ignored("yes", ""),
      });
  for (const char* name :
       {"cluster-by", "sql-backend", "sql-reflection-level", "loader-file-format",
        "loader-file-size", "pipelines-dir", "staging-bucket"}) {
    flags.push_back(ignored(name, "VALUE"));
  }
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

Json report_json(const IngestReport& report, bool dry_run) {
  Json window;
  if (report.window) {
    const auto& [expression, start, stop] = *report.window;
    window = {{"expression", expression},
              {"start", to_json(start.value)},
              {"start_included", start.value && start.included},
              {"stop", to_json(stop.value)},
              {"stop_included", stop.value && stop.included}};
  }
  Json changes = Json::array();
  for (const auto& [kind, column, from, to] : report.schema_changes) {
    changes.push_back({{"change", to_string(kind)},
                       {"column", column},
                       {"from", from.empty() ? Json() : Json(from)},
                       {"to", to.empty() ? Json() : Json(to)}});
  }
  const IngestPlan& plan = report.plan;
  return {{"strategy", to_string(report.strategy)},
          {"table", plan.table},
          {"key", plan.key},
          {"rows_read", report.rows.read},
          {"rows_inserted", report.rows.inserted},
          {"rows_updated", report.rows.updated},
          {"rows_deleted", report.rows.deleted},
          {"window", window},
          {"mark", to_json(report.mark)},
          {"schema_changes", changes},
          {"reads", plan.reads},
          {"creates", plan.creates.empty() ? Json() : Json(plan.creates)},
          {"atomicity", plan.atomicity},
          {"commits", report.commits},
          {"dry_run", dry_run},
          {"seconds", report.seconds}};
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
