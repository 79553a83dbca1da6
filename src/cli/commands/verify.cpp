#include "floodmark/verify.h"
#include "base/failure.h"
#include "cli/command.h"
#include "options/reports.h"
#include "options/run_file.h"

namespace floodmark::cli {
namespace {

std::string cells_text(const RowDifference::Cells& cells) {
  Names parts;
  for (const auto& [column, value] : cells) parts.push_back(column + "=" + value.value_or("NULL"));
  return join(parts);
}

void print_report(const VerifyReport& report, const std::string& prefix) {
  if (report.equal())
    return print_line(fmt::format("{}equal: {} rows on both sides", prefix, report.source_rows));
  print_line(fmt::format(
      "{}not equal: {} missing, {} extra, {} different ({} rows in the source, {} in the "
      "destination)",
      prefix, report.missing, report.extra, report.different, report.source_rows,
      report.destination_rows));
  for (const std::string& column : report.missing_columns)
    print_line(fmt::format("column {} is not in the destination", column));
  for (const auto& [column, rows] : report.differing_columns)
    print_line(fmt::format("column {} differs in {} of them", column, rows));
  for (const auto& [kind, key, source, destination] : report.samples) {
    if (kind == RowDifference::Kind::kDifferent) {
      print_line(fmt::format("different: {}: the source has {}; the destination has {}",
                             cells_text(key), cells_text(source), cells_text(destination)));
    } else {
      print_line(
          fmt::format("{}: {}", name_of(kind), cells_text(source.empty() ? destination : source)));
    }
  }
}

int compare_tables(const TablesRequest& request, std::int64_t samples,
                   const Invocation& invocation) {
  const auto report = verify_tables(request, samples, invocation.context);
  std::int64_t equal = 0;
  bool refused = false;
  for (const auto& table : report.tables) {
    refused = refused || (table.error && table.error->kind() == ErrorKind::kRefused);
    if (table.report && table.report->equal()) ++equal;
    if (table.report && !invocation.json) print_report(*table.report, table.name + ": ");
  }
  const std::int64_t differing = std::ssize(report.tables) - equal - report.failures();
  if (invocation.json) {
    show_json(report_json(report));
  } else {
    print_line(fmt::format("{} of {} tables equal, {} different, {} not compared", equal,
                           report.tables.size(), differing, report.failures()));
  }
  std::fflush(stdout);
  say_failures(report);
  if (report.failures() > 0) return refused ? kExitRefused : kExitFailed;
  return differing > 0 ? kExitDifferent : kExitDone;
}

struct VerifyOptions {
  VerifyRequest request;
  TablesRequest many;
};

void take_file(VerifyOptions& options, Invocation& invocation) {
  for (const Flag& flag : transfer_flags(options.request)) {
    if (invocation.typed.contains(flag.name) && !flag.name.ends_with("-uri"))
      refuse(
          "--{} cannot be combined with a file, where each table has its own. Put it there, or use "
          "--only.",
          flag.name);
  }
  options.many.source_uri = options.request.source_uri;
  options.many.dest_uri = options.request.dest_uri;
  const Flags ends = {source_uri_flag(options.many.source_uri),
                      dest_uri_flag(options.many.dest_uri)};
  read_run_file(invocation.argument, options.many, invocation.flags + ends, invocation.typed,
                [](const std::string&) {});
}

int compare(VerifyOptions& options, Invocation& invocation) {
  const VerifyRequest& request = options.request;
  if (!invocation.argument.empty()) take_file(options, invocation);
  if (!invocation.argument.empty() || to_tables_request({request}, options.many))
    return compare_tables(options.many, request.samples, invocation);
  const VerifyReport report = verify(request, invocation.context);
  invocation.json ? show_json(report_json(report)) : print_report(report, "");
  return report.equal() ? kExitDone : kExitDifferent;
}

}  // namespace

Command verify_command() {
  const auto options = std::make_shared<VerifyOptions>();
  return {.name = "verify",
          .help = "Compare a source with its destination, value by value",
          .flags = verify_flags(options->request) + tables_flags(options->many),
          .run = [options](Invocation& invocation) { return compare(*options, invocation); },
          .examples = {"floodmark verify --source-uri sqlite:///shop.db --source-table orders",
                       "floodmark verify shop.yaml"},
          .argument = "FILE",
          .argument_help = "A run file, instead of the flags that name a table",
          .argument_has_flags = true};
}

}  // namespace floodmark::cli
