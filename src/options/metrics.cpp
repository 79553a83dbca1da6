#include "options/metrics.h"

#include <set>

#include "base/failure.h"
#include "base/printable.h"
#include "base/text.h"
#include "data/time_text.h"
#include "data/value_order.h"

namespace floodmark::options {
namespace {

using Result = TableResult<IngestReport>;

std::string heading(std::string_view name, std::string_view help) {
  return fmt::format("# HELP floodmark_{0} {1}\n# TYPE floodmark_{0} gauge\n", name, help);
}

// The format has escapes for a backslash, a quote and a new line only. So any other control
// character is shown by printable() in the label's value.
std::string label(const std::string& value) {
  Names lines = split(value, '\n');
  for (std::string& line : lines)
    line = replace_all(replace_all(printable(line), "\\", "\\\\"), "\"", "\\\"");
  return join(lines, "\\n");
}

std::optional<double> mark_time(const IngestReport& report) {
  if (!report.mark || !is_temporal(report.mark->kind())) return std::nullopt;
  return Instant::parse(report.mark->text()).seconds;
}

}  // namespace

std::string metrics_text(const TablesReport<IngestReport>& report, bool succeeded,
                         const std::string& run) {
  const auto of_run = [&run](std::string_view name, std::string_view help, double value) {
    return fmt::format("{}floodmark_{}{{run=\"{}\"}} {}\n", heading(name, help), name, label(run),
                       value);
  };
  std::string text =
      of_run("run_success", "1 if every table was loaded, else 0.", succeeded ? 1 : 0) +
      of_run("run_end_timestamp_seconds", "When the run ended.",
             static_cast<double>(Instant::now().seconds)) +
      of_run("run_duration_seconds", "How long the run took.", report.seconds);
  const auto of_tables = [&](std::string_view name, std::string_view help,
                             const std::function<std::optional<double>(const Result&)>& value_of) {
    text += heading(name, help);
    std::set<std::string> seen;  // A collector drops a file that repeats a series.
    for (const Result& table : report.tables) {
      const std::string labels = fmt::format(R"(run="{}",source="{}",table="{}")", label(run),
                                             label(table.name), label(table.dest_table));
      if (const auto value = value_of(table); value && seen.insert(labels).second)
        text += fmt::format("floodmark_{}{{{}}} {}\n", name, labels, *value);
    }
  };
  const auto if_loaded = [](auto value_of) {
    return [value_of](const Result& table) {
      return table.report ? std::optional<double>(value_of(*table.report)) : std::nullopt;
    };
  };
  of_tables("table_success", "1 if the table was loaded, else 0.",
            [](const Result& table) { return table.report ? 1 : 0; });
  of_tables("table_duration_seconds", "How long its load took.",
            if_loaded([](const IngestReport& table) { return table.seconds; }));
  for (const auto& [verb, count] : kRowCountNames) {
    of_tables(fmt::format("table_rows_{}", verb), fmt::format("The rows that this run {}.", verb),
              if_loaded([count](const IngestReport& table) { return table.rows.*count; }));
  }
  of_tables("table_mark_timestamp_seconds", "The mark, if it is a date or a time.",
            if_loaded(mark_time));
  return text;
}

}  // namespace floodmark::options
