// Encodes Arrow batches as binary COPY data. It needs no server.
#pragma once

#include <functional>

#include "contract/load.h"
#include "data/cells.h"

namespace floodmark::postgres {

class CopyEncoder {
 public:
  explicit CopyEncoder(WireSchema columns);

  // Sends the batch's rows, without header or trailer, in pieces that stay in the processor's
  // cache. Throws Error for a value that PostgreSQL cannot hold.
  void encode(const arrow::RecordBatch& batch, const std::function<void(std::string_view)>& send);

  using EncodeValue = void (*)(Bytes&, const ColumnView&, const Type&, std::int64_t);

 private:
  WireSchema columns_;
  std::vector<EncodeValue> encoders_;
  Bytes bytes_;
  std::int64_t rows_ = 0;
};

RowCheck encoding_check(const WireSchema& columns);

}  // namespace floodmark::postgres
