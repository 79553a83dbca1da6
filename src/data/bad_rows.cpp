#include "data/bad_rows.h"
#include <arrow/memory_pool.h>

namespace floodmark {
namespace {

// After a bad value the rows go so many at a time, since each failure wastes the work on them.
constexpr std::int64_t kCarefulRows = 64;

void add_good_rows(const Batch& batch, std::int64_t first, const WireSchema& columns,
                   const RowConversion& convert, BadRowSink& sink,
                   arrow::RecordBatchVector& converted) {
  if (batch->num_rows() == 0) return;
  try {
    converted.push_back(convert(batch, first));
  } catch (const BadRow& bad) {
    const std::int64_t row = bad.row() - first;
    if (row < 0 || row >= batch->num_rows()) throw;
    add_good_rows(batch->Slice(0, row), first, columns, convert, sink, converted);
    sink.take(columns, concatenated({batch->Slice(row, 1)}), bad);
    add_good_rows(concatenated({batch->Slice(row + 1)}), first + row + 1, columns, convert, sink,
                  converted);
  }
}

}  // namespace

Batch concatenated(const arrow::RecordBatchVector& batches) {
  return unwrap(arrow::ConcatenateRecordBatches(batches, arrow::system_memory_pool()));
}

Batch without_flaws(const Batch& batch, const WireSchema& columns, Flaws flaws, BadRowSink& sink) {
  if (flaws.empty()) return batch;
  std::ranges::stable_sort(flaws, {}, &BadRow::row);
  arrow::RecordBatchVector good;
  std::int64_t next = 0;
  for (auto each = flaws.begin(); each != flaws.end();) {
    const BadRow& flaw = *each;
    BadRow::Cells unread;
    for (; each != flaws.end() && each->row() == flaw.row(); ++each) {
      if (const std::string* text = each->cause().value()) unread.emplace(each->column(), *text);
    }
    good.push_back(batch->Slice(next, flaw.row() - next));
    sink.take(columns, concatenated({batch->Slice(flaw.row(), 1)}),
              flaw.with_cells(std::move(unread)));
    next = flaw.row() + 1;
  }
  good.push_back(batch->Slice(next));
  return concatenated(good);
}

Batch convert_good_rows(const Batch& batch, std::int64_t first, const WireSchema& columns,
                        const RowConversion& convert, BadRowSink& sink) {
  try {
    return convert(batch, first);
  } catch (const BadRow&) {
    arrow::RecordBatchVector converted = {convert(concatenated({batch->Slice(0, 0)}), first)};
    for (std::int64_t row = 0; row < batch->num_rows(); row += kCarefulRows) {
      add_good_rows(concatenated({batch->Slice(row, kCarefulRows)}), first + row, columns, convert,
                    sink, converted);
    }
    return concatenated(converted);
  }
}

}  // namespace floodmark
