#include "cli/command.h"
#include "core/failure.h"
#include "floodmark/verify.h"
#include "options/reports.h"

namespace floodmark::cli {
namespace {

using namespace floodmark::options;

std::string cells_text(const RowDifference::Cells& cells) {
  Names parts;
  for (const auto& [column, value] : cells) parts.push_back(column + "=" + value.value_or("NULL"));
  return join(parts);
}

void print_report(const VerifyReport& report) {
  if (report.equal()) return fmt::print("equal: {} rows on both sides\n", report.source_rows);
  fmt::print(
      "not equal: {} missing, {} extra, {} different ({} rows in the source, {} in the "
      "destination)\n",
      report.missing, report.extra, report.different, report.source_rows, report.destination_rows);
  for (const std::string& column : report.missing_columns)
    fmt::print("column {} is not in the destination\n", column);
  for (const auto& [column, rows] : report.differing_columns)
    fmt::print("column {} differs in {} of them\n", column, rows);
  for (const auto& [kind, key, source, destination] : report.samples) {
    if (kind == RowDifference::Kind::kDifferent) {
      fmt::print("different: {}: the source has {}; the destination has {}\n", cells_text(key),
                 cells_text(source), cells_text(destination));
    } else {
      fmt::print("{}: {}\n", name_of(kind), cells_text(source.empty() ? destination : source));
    }
  }
}

}  // namespace

Command verify_command() {
  const auto request = std::make_shared<VerifyRequest>();
  return {"", "verify", "Compare a source with its destination, value by value",
          verify_flags(*request), [request](Invocation& invocation) {
            const VerifyReport report = verify(*request, invocation.context);
            invocation.json ? print_json(report_json(report)) : print_report(report);
            return report.equal() ? kExitDone : kExitDifferent;
          }};
}

}  // namespace floodmark::cli
