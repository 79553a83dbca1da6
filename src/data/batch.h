// Rows travel as Arrow record batches, with one fixed layout for each Type.
#pragma once

#include <arrow/record_batch.h>
#include <arrow/result.h>
#include <arrow/type.h>

#include <cstdint>
#include <functional>
#include <memory>
#include <utility>

#include "data/type.h"

namespace floodmark {

using Batch = std::shared_ptr<arrow::RecordBatch>;

// A reader closes a batch at the first row that reaches either limit.
inline constexpr std::int64_t kBatchBytes = std::int64_t{1} << 20;
inline constexpr std::int64_t kBatchRows = std::int64_t{1} << 16;
// A reader runs this far ahead of a writer, or further if the writer pauses to compress.
inline constexpr std::int64_t kReadAhead = 6 * kBatchBytes;
inline constexpr std::int64_t kReadFarAhead = 48 * kBatchBytes;

class BatchStream {
 public:
  virtual ~BatchStream() = default;

  // Returns null at the end.
  virtual Batch next() = 0;
  // Makes a next() that waits in another thread return or throw soon.
  virtual void interrupt() {}
};

class OneBatch : public BatchStream {
 public:
  explicit OneBatch(Batch batch) : batch_(std::move(batch)) {}
  Batch next() override { return std::exchange(batch_, nullptr); }

 private:
  Batch batch_;
};

std::unique_ptr<BatchStream> map_batches(std::unique_ptr<BatchStream> input,
                                         std::function<Batch(const Batch&)> change);

enum class Transport : std::uint8_t {
  kTyped,     // In the layout of its type.
  kText,      // As its engine prints them.
  kVerbatim,  // As bytes that only the same engine reads.
};

class BadRowSink;

struct WireColumn {
  std::string name;
  Type type;
  Transport transport = Transport::kTyped;
  // If it is set in a read's columns, a row with a bad value may go there, and not fail the read.
  BadRowSink* bad_rows = nullptr;

  // Returns the type whose layout the values have.
  Type carried_type() const;
};

using WireSchema = std::vector<WireColumn>;

WireSchema typed(const Schema& schema);

// Decimals of up to 38 digits are decimal128, and longer or unlimited ones are text. Timestamps
// are microseconds, or nanoseconds for a size of 9. JSON, enums and other types are text, and
// geometries are binary. Lists, structs and maps are Arrow's own.
std::shared_ptr<arrow::DataType> layout_of(const Type& type);
std::shared_ptr<arrow::Schema> layout_of(const WireSchema& schema);
bool has_text_layout(const Type& type);
std::int64_t ticks_per_second(const Type& timestamp);

// These turn Arrow's failures into Errors.
void check(const arrow::Status& status);

template <typename T>
T unwrap(arrow::Result<T> result) {
  check(result.status());
  return std::move(result).ValueUnsafe();
}

}  // namespace floodmark
