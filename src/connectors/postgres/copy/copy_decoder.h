// Decodes binary COPY data into Arrow batches. It needs no server.
#pragma once

#include "data/cells.h"

namespace floodmark::postgres {

// Whether the server must print this column, because the decoder does not take its binary form.
bool is_read_as_text(const WireColumn& column);

// Appends one value that is in PostgreSQL's binary form, or printed.
using DecodeValue = void (*)(ColumnBuilder&, std::string_view);
DecodeValue decoder_for(const WireColumn& column, bool is_printed);

class CopyDecoder {
 public:
  using IsPrinted = std::function<bool(const WireColumn&)>;

  explicit CopyDecoder(WireSchema columns, const IsPrinted& is_printed = is_read_as_text);

  // Decodes one server message of whole rows, with the header before the first row and the trailer
  // after the last. Throws Error for malformed bytes, or a value that Arrow cannot hold.
  void decode(std::string_view message);
  bool saw_trailer() const { return saw_trailer_; }
  BatchBuilder& batch() { return batch_; }

 private:
  WireSchema columns_;
  std::vector<DecodeValue> decoders_;
  BatchBuilder batch_;
  bool saw_header_ = false;
  bool saw_trailer_ = false;
};

}  // namespace floodmark::postgres
