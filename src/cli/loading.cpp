#include "cli/loading.h"

#include <unistd.h>

#include "base/failure.h"
#include "base/file.h"
#include "cli/metrics_server.h"
#include "cli/signals.h"
#include "options/metrics.h"
#include "options/reports.h"

namespace floodmark::cli {
namespace {

using Report = TablesReport<IngestReport>;

std::string method_text(const IngestPlan& plan) {
  std::string method(to_string(plan.method));
  if (plan.method_reason.empty()) return method;
  return fmt::format("{}{}, since {}", method,
                     plan.method == ChangeMethod::kLog ? ", after reading every row" : "",
                     plan.method_reason);
}

void print_plan(const IngestReport& report) {
  const IngestPlan& plan = report.plan;
  const auto line = [](std::string_view label, const std::string& text) {
    print_line(fmt::format("{:<13}{}", label, text.empty() ? "none" : text));
  };
  line("source:", plan.source);
  line("destination:", fmt::format("{}, table {}", plan.destination, plan.table));
  line("strategy:", std::string(to_string(report.strategy)));
  if (plan.method != ChangeMethod::kNone) line("changes by:", method_text(plan));
  if (!report.position.empty()) line("position:", report.position);
  line("key:", join(plan.key));
  line("window:",
       report.window ? fmt::format("{} in {}", report.window->expression, to_string(*report.window))
                     : "");
  for (const std::string& read : plan.reads) line("read:", read);
  line("creates:", plan.creates);
  for (const SchemaChange& change : report.schema_changes) line("change:", to_string(change));
  for (const auto& [column, reason] : plan.text_columns)
    line("text:", fmt::format("column \"{}\": {}", column, reason));
  for (const std::string& part : plan.not_copied) line("not copied:", part);
  for (const std::string& sql : plan.before_sql) line("before:", sql);
  for (const std::string& sql : plan.after_sql) line("after:", sql);
  line("commit:", plan.atomicity);
}

std::string counts_text(const RowCounts& rows) {
  return fmt::format("{} read, {} inserted, {} updated, {} deleted{}", rows.read, rows.inserted,
                     rows.updated, rows.deleted,
                     rows.rejected > 0 ? fmt::format(", {} rejected", rows.rejected) : "");
}

void print_summary(const IngestReport& report, const std::string& prefix) {
  for (const SchemaChange& change : report.schema_changes)
    say(fmt::format("note: {}{}.", prefix, to_string(change)));
  for (const auto& [column, reason] : report.plan.text_columns)
    say(fmt::format("note: {}column \"{}\" is text: {}.", prefix, column, reason));
  for (const std::string& part : report.plan.not_copied)
    say(fmt::format("note: {}not copied: {}.", prefix, part));
  say(fmt::format("{}{} into {}: {}{} ({:.2f} s)", prefix, to_string(report.strategy),
                  report.plan.table, counts_text(report.rows),
                  report.mark ? "; mark " + report.mark->text()
                              : (report.position.empty() ? "" : "; position " + report.position),
                  report.seconds));
}

std::string closing_line(const Report& report, bool dry_run) {
  RowCounts total;
  Names failed;
  for (const auto& table : report.tables) {
    if (table.error) failed.push_back(table.name);
    if (table.report) total += table.report->rows;
  }
  const std::string which =
      failed.empty()
          ? ""
          : fmt::format(", {} {} ({})", failed.size(),
                        report.refused ? "cannot be loaded" : "failed", excerpt(join(failed), 400));
  if (report.refused)
    return fmt::format("nothing was loaded: of {} tables{}", report.tables.size(), which);
  return fmt::format("{} of {} tables {}{}{} ({:.2f} s)", report.tables.size() - failed.size(),
                     report.tables.size(), dry_run ? "checked" : "loaded", which,
                     dry_run ? "" : ": " + counts_text(total), report.seconds);
}

void write_metrics(const std::string& path, const Report& report, bool succeeded) {
  try {
    replace_file(path, metrics_text(report, succeeded, std::filesystem::path(path).stem()));
  } catch (const Error& error) {
    say(fmt::format("warning: the metrics were not written: {}", error.what()));
  }
}

// The display must outlive the run. The options keep the metrics server for as long as they live.
void watch(StreamOptions& streaming, const Monitoring& monitoring, ProgressDisplay& display) {
  if (!monitoring.metrics_addr.empty() && !streaming.stream)
    refuse("--metrics-addr serves a stream's metrics. Give --stream, or use --metrics-file.");
  const auto server = monitoring.metrics_addr.empty()
                          ? nullptr
                          : std::make_shared<MetricsServer>(monitoring.metrics_addr);
  if (streaming.stream) stop_on_signal(streaming.stop);
  streaming.on_status = [server, &display](const StreamStatus& status) {
    if (server) server->update(status);
    display.show_status(status);
  };
}

void check_output_is_free(const std::string& dest_uri, bool dry_run, const Invocation& invocation) {
  const std::string start = dest_uri.substr(0, dest_uri.find_first_of("?#"));
  if (invocation.json && !dry_run && start.ends_with("://-"))
    refuse("--json and the rows would both go to standard output. Drop --json, or write a file.");
}

// Writes the metrics however the load ends.
Report with_metrics(const Monitoring& monitoring, bool dry_run,
                    const std::function<Report()>& load) {
  const std::string& path = monitoring.metrics_file;
  if (path.empty()) return load();
  std::error_code unused;
  const auto status = std::filesystem::status(path, unused);
  if (access(std::filesystem::absolute(path).parent_path().c_str(), W_OK) != 0 ||
      (exists(status) && !is_regular_file(status)))
    refuse("--metrics-file: {} must be a file, in a folder that exists and can be written.", path);
  if (dry_run) return load();

  const auto start = std::chrono::steady_clock::now();
  try {
    Report report = load();
    write_metrics(path, report, report.failures() == 0);
    return report;
  } catch (const std::exception&) {
    const std::chrono::duration<double> elapsed = std::chrono::steady_clock::now() - start;
    write_metrics(path, {.seconds = elapsed.count()}, false);
    throw;
  }
}

}  // namespace

Flags monitoring_flags(Monitoring& monitoring) {
  return grouped(
      "Output",
      {choice<ProgressStyle>("progress", "STYLE",
                             "interactive (the default: live on a terminal), log or none",
                             monitoring.progress, {"interactive", "spinner", "log", "none"}),
       {"metrics-file", "FILE", "Write the outcome to this file, in Prometheus's text format",
        text(monitoring.metrics_file)},
       {"metrics-addr", "HOST:PORT", "Serve a stream's metrics there (default host: 127.0.0.1)",
        text(monitoring.metrics_addr)}});
}

void record_refusal(const Monitoring& monitoring, bool dry_run) {
  if (!monitoring.metrics_file.empty() && !dry_run)
    write_metrics(monitoring.metrics_file, {}, false);
}

int load_table(IngestRequest request, const Monitoring& monitoring, Invocation& invocation) {
  check_output_is_free(request.dest_uri, request.dry_run, invocation);
  const bool is_query = request.source_table.starts_with("query:");
  std::string name =
      is_query || request.source_table.empty() ? request.dest_table : request.source_table;
  if (name.empty()) name = "the source";
  const Report whole = with_metrics(monitoring, request.dry_run, [&] {
    ProgressDisplay display(monitoring.progress);
    watch(request.streaming, monitoring, display);
    const TableEvents events = display.events();
    Context context = invocation.context;
    context.on_progress = std::bind_front(events.on_progress, name);
    if (events.on_expected) context.on_expected = std::bind_front(events.on_expected, name);
    // A stream's first copy would otherwise be shown as running for ever.
    request.streaming.on_status = [&,
                                   show = request.streaming.on_status](const StreamStatus& status) {
      if (!status.position.empty()) events.on_end({name});
      show(status);
    };
    events.on_start(name);
    const IngestReport report = ingest(request, context);
    return Report{.tables = {{name, report.plan.table, report}}, .seconds = report.seconds};
  });
  const IngestReport& report = whole.tables.at(0).report.value();
  if (invocation.json) {
    show_json(report_json(report, request.dry_run));
  } else {
    request.dry_run ? print_plan(report) : print_summary(report, "");
  }
  return kExitDone;
}

int load_tables(TablesRequest request, const Monitoring& monitoring, Invocation& invocation) {
  check_output_is_free(request.dest_uri, request.dry_run, invocation);
  const Report report = with_metrics(monitoring, request.dry_run, [&] {
    ProgressDisplay display(monitoring.progress);
    watch(request.streaming, monitoring, display);
    TableEvents events = display.events();
    if (!invocation.json && monitoring.progress != ProgressStyle::kNone) {
      events.on_end = [hide = events.on_end](const TableResult<IngestReport>& table) {
        hide(table);
        if (table.report) print_summary(*table.report, table.name + ": ");
        if (table.error && table.error->kind() != ErrorKind::kCancelled)
          say(table.name + ": failed");
      };
    }
    return ingest_tables(request, invocation.context, events);
  });
  if (invocation.json) show_json(report_json(report, request.dry_run));
  for (const auto& table : report.tables) {
    if (!table.report || !request.dry_run || invocation.json) continue;
    print_line(fmt::format("{:<13}{}", "table:", table.name));
    print_plan(*table.report);
    print_line("");
  }
  std::fflush(stdout);
  say_failures(report);
  if (!invocation.json) say(closing_line(report, request.dry_run));
  if (report.refused) return kExitRefused;
  return report.failures() > 0 ? kExitFailed : kExitDone;
}

}  // namespace floodmark::cli
