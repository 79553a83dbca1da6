#pragma once

#include "data/batch.h"

namespace floodmark {

// How lists, maps and structs are handled.
enum class Nested : std::uint8_t { kRefused, kAsJson };

// `column` is only for error messages.
Type type_of(const arrow::DataType& type, const std::string& column, Nested nested);
Schema columns_of(const arrow::Schema& schema, Nested nested);
// Converts values to the layout of the type that type_of() gave.
std::shared_ptr<arrow::ArrayData> in_layout(const std::shared_ptr<arrow::Array>& values,
                                            const Column& column);

// Converts an external Arrow stream to floodmark's types and layouts. The reader must outlive it.
class ArrowInput : public BatchStream {
 public:
  // Refuses a type that no column can hold exactly.
  explicit ArrowInput(arrow::RecordBatchReader& reader, Nested nested = Nested::kRefused);

  const Schema& columns() const { return columns_; }
  Batch next() override;

 private:
  arrow::RecordBatchReader& reader_;
  Schema columns_;
  std::shared_ptr<arrow::Schema> layout_;
};

}  // namespace floodmark
