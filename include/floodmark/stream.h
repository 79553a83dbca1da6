// The rows of one read, as Arrow record batches that arrive while the caller works.
//
//   for (const auto& batch : reader.run(strategy)) use(*batch);
//
// It can be read once, by one thread at a time. Destroying it early cancels the read.
#pragma once

#include <arrow/record_batch.h>
#include <arrow/table.h>

#include <iterator>
#include <memory>

namespace floodmark {

class Stream {
 public:
  class Iterator {
   public:
    using value_type = std::shared_ptr<arrow::RecordBatch>;
    using difference_type = std::ptrdiff_t;

    explicit Iterator(Stream& stream) : stream_(&stream), batch_(stream.next()) {}
    const value_type& operator*() const { return batch_; }
    Iterator& operator++() { return *this = Iterator(*stream_); }
    void operator++(int) { ++*this; }
    bool operator==(std::default_sentinel_t /*end*/) const { return batch_ == nullptr; }

   private:
    Stream* stream_;
    value_type batch_;
  };

  // The schema is known even if there is no row.
  std::shared_ptr<arrow::Schema> schema() const;
  // Returns null at the end. Throws Error if the read fails.
  std::shared_ptr<arrow::RecordBatch> next();

  Iterator begin() { return Iterator(*this); }
  std::default_sentinel_t end() const { return {}; }

  // Reads the remaining rows into memory.
  std::shared_ptr<arrow::Table> to_table();
  // Returns the remaining rows as an Arrow stream. Errors come as a Status.
  std::shared_ptr<arrow::RecordBatchReader> to_arrow();

  class State;

 private:
  friend class DBReader;
  friend class DBWriter;
  explicit Stream(std::shared_ptr<State> state) : state_(std::move(state)) {}

  std::shared_ptr<State> state_;
};

}  // namespace floodmark
