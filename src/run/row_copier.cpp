#include "run/row_copier.h"

#include <thread>

#include "contract/distinct_reads.h"
#include "data/prefetch.h"
#include "read/slices.h"

namespace floodmark {
namespace {

// The server and the destination need cores too, often the same ones.
std::size_t sessions_for(const IngestRequest& request) {
  constexpr std::int64_t kMostByDefault = 4;
  return static_cast<std::size_t>(request.extract_parallelism.value_or(
      std::clamp<std::int64_t>(std::thread::hardware_concurrency() / 2, 1, kMostByDefault)));
}

void report_estimate(const Copy& copy) {
  Statistics* statistics = copy.source.statistics();
  if (!copy.context.on_expected || !copy.plan.is_last ||
      copy.plan.method == ChangeMethod::kRowVersions || statistics == nullptr)
    return;
  std::int64_t rows = copy.rows_read;
  for (const Read& read : copy.plan.reads) {
    const auto estimate = statistics->estimate_rows(read.query);
    if (!estimate) return;
    rows += *estimate;
  }
  copy.context.on_expected(rows);
}

}  // namespace

std::vector<Read> reads_for(const LoadLayout& layout, const Plan& plan, const Job& job) {
  std::vector<Read> reads = plan.reads;
  if (layout.wants_sorted) reads.at(0).query.order = job.sort_key;
  return reads;
}

std::optional<Error> named_by_key(const Job& job, const BadRow& bad) {
  const std::string key = job.selection.key_in(bad.cells());
  return key.empty() ? std::nullopt : std::optional(bad.placed("the row with " + key));
}

void RowCopier::copy_all(Copy copy, const std::function<bool(ReadSnapshot&)>& first) {
  const auto snapshot = copy.source.begin(copy.job.completeness());
  if (!first || first(*snapshot)) {
    report_estimate(copy);
    for (const Read& read : reads_for(copy.load.layout(), copy.plan, copy.job))
      copy_one(copy, *snapshot, read);
  }
  snapshot->end();
}

void RowCopier::copy_one(Copy& copy, ReadSnapshot& snapshot, const Read& read) {
  const Routes& routes = copy.plan.routes;
  const LoadLayout& layout = copy.load.layout();
  const Context& context = copy.context;
  auto rows = read_distinct(read.query, read_columns(routes, layout.columns, copy.bad_rows),
                            [&](const Query& query, const WireSchema& columns) {
                              return read_sliced(snapshot, query, columns,
                                                 sessions_for(copy.job.request), context);
                            });
  rows = std::make_unique<Prefetch>(
      convert(std::move(rows), routes, layout.columns, copy.check(), copy.bad_rows),
      layout.read_ahead);
  rows = map_batches(std::move(rows), [&](const Batch& batch) {
    context.cancel.throw_if_cancelled();
    if (context.on_progress) context.on_progress(copy.rows_read += batch->num_rows());
    return batch;
  });
  copy.load.write(*rows, read.kind);
  context.cancel.throw_if_cancelled();
}

}  // namespace floodmark
