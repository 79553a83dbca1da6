#pragma once

#include "data/batch.h"

namespace floodmark {

// Refuses a type that no column can hold exactly.
Column column_of(const arrow::Field& field);
Schema columns_of(const arrow::Schema& schema);
// Converts values to the layout of the type that column_of() gave.
std::shared_ptr<arrow::ArrayData> in_layout(const std::shared_ptr<arrow::Array>& values,
                                            const Column& column);

// Converts an external Arrow stream to floodmark's types and layouts. The reader must outlive it.
class ArrowInput : public BatchStream {
 public:
  // Refuses a type that no column can hold exactly.
  explicit ArrowInput(arrow::RecordBatchReader& reader);

  const Schema& columns() const { return columns_; }
  Batch next() override;

 private:
  arrow::RecordBatchReader& reader_;
  Schema columns_;
  std::shared_ptr<arrow::Schema> layout_;
};

}  // namespace floodmark
