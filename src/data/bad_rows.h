// Takes the rows with a bad value out of a stream, so that the others can go on.
#pragma once

#include "base/failure.h"
#include "data/batch.h"

namespace floodmark {

// A run keeps its rejects in memory, and so has at most this many for one table.
inline constexpr std::int64_t kMostRejects = 1'000'000;

// Any thread may call it.
class BadRowSink {
 public:
  virtual ~BadRowSink() = default;

  // `row` is one row of `columns`. A value that could not be read is NULL there, and its text is in
  // the cause's cells. Throws if the row may not be left out.
  virtual void take(const WireSchema& columns, const Batch& row, const BadRow& cause) = 0;
};

// Returns the sink of a read's columns, or null.
inline BadRowSink* sink_of(const WireSchema& columns) {
  return columns.empty() ? nullptr : columns[0].bad_rows;
}

// The bad values of one batch. Their rows count from its first.
using Flaws = std::vector<BadRow>;

// Gives each flawed row to the sink, and returns the others.
Batch without_flaws(const Batch& batch, const WireSchema& columns, Flaws flaws, BadRowSink& sink);

// Converts a batch whose first row has the number `first`. It may throw BadRow with such a number.
using RowConversion = std::function<Batch(const Batch& batch, std::int64_t first)>;

// Converts a batch of `columns`, less the rows that fail, which go to the sink.
Batch convert_good_rows(const Batch& batch, std::int64_t first, const WireSchema& columns,
                        const RowConversion& convert, BadRowSink& sink);

// Returns a copy of the rows of these batches, which have one schema. There must be at least one.
Batch concatenated(const arrow::RecordBatchVector& batches);

}  // namespace floodmark
