// Compares a read with the table that it is loaded into, as both stream by in the order of their
// key, so that only the differences reach the destination. A row is left out only if the table
// holds the same bytes. So an order that the two do not share costs time, and never a row.
#pragma once

#include "contract/load.h"
#include "data/cells.h"

namespace floodmark {

// Whether two keys of this type are equal just when their bytes are, and every engine sorts alike.
bool is_plain_key(const WireColumn& column);

// Streams the changes that turn `held` into `read`, with kDeletedColumn last. A key that only
// `held` has is deleted. If the two orders differ, a key may be both deleted and put; the put wins.
class ChangedRows : public BatchStream {
 public:
  // Both streams have `columns`, and must outlive this. The spec gives the key, and the columns
  // that are compared. `table` is a name for errors.
  ChangedRows(BatchStream& read, BatchStream& held, const WireSchema& columns, const LoadSpec& spec,
              std::string table);

  Batch next() override;
  // Call before next(). It reads as far as the first batch of differences.
  bool is_empty();

  std::int64_t rows_read() const { return read_.position; }
  std::int64_t rows_held() const { return held_.position; }
  bool deletes_null_keys() const { return deletes_null_keys_; }

 private:
  struct Side {
    BatchStream& input;
    Batch batch;
    std::vector<ColumnView> views;
    std::int64_t row = -1;
    std::int64_t position = 0;  // The rows taken so far.
    bool ended = false;
  };
  struct KeyColumn {
    std::size_t index;
    bool is_number;
  };

  Batch compare_on();
  void advance(Side& side);
  void check_unrepeated(const Side& side, const std::vector<ColumnView>& views, std::int64_t row);
  bool has_null_key(const Side& side) const;
  std::strong_ordering compare_keys() const;
  bool is_unchanged() const;
  void emit_put();
  void emit_delete();

  WireSchema columns_;
  std::string table_;
  std::vector<KeyColumn> key_;
  std::vector<std::size_t> compared_;
  Side read_;
  Side held_;
  BatchBuilder output_;
  Batch first_;
  bool deletes_null_keys_ = false;
};

}  // namespace floodmark
