// Collects each table's outcome in a call on many tables.
#pragma once

#include <numeric>

#include "base/redaction.h"
#include "base/unreachable.h"
#include "run/worker_pool.h"

namespace floodmark {

template <typename Report>
TablesReport<Report> blank_report(const WorkerPool& pool) {
  TablesReport<Report> report;
  for (const NamedRequest& table : pool.tables())
    report.tables.push_back({table.name, table.request.dest_table});
  return report;
}

// Runs the call, and stores any failure in `result` instead of throwing it.
template <typename Report, typename Call>
void keeping_failure(TableResult<Report>& result, const IngestRequest& request, Call call) {
  try {
    with_redacted_errors(hides_values(request), call);
  } catch (const Error& error) {
    result.error = error;
  } catch (const std::exception& error) {
    result.error = Error(ErrorKind::kData, std::string("unexpected failure: ") + error.what());
  }
}

// Runs read-only work on every table. A failure that would hit them all is thrown. The first table
// goes alone, so that a wrong password is tried only once.
template <typename Report>
void check_each(WorkerPool& pool, TablesReport<Report>& report, const WorkerPool::Work& work) {
  const WorkerPool::Work guarded = [&](std::size_t i, Connector& source, Connector& destination) {
    keeping_failure(report.tables[i], pool.tables()[i].request,
                    [&] { work(i, source, destination); });
    const std::optional<Error>& error = report.tables[i].error;
    if (error && (error->kind() == ErrorKind::kCancelled || is_about_connecting(*error) ||
                  (error->kind() == ErrorKind::kBusy && destination.traits().loads_one_at_a_time)))
      throw Error(*error);
  };
  std::vector<std::size_t> rest(report.tables.size() - 1);
  std::iota(rest.begin(), rest.end(), 1);
  pool.each({0}, 1, guarded);
  pool.each(rest, rest.size(), guarded);
}

// Sets the report's `seconds` to the time that it took to make.
template <typename Call>
auto timed(Call make_report) {
  const auto start = std::chrono::steady_clock::now();
  auto report = make_report();
  report.seconds = std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
  return report;
}

}  // namespace floodmark
