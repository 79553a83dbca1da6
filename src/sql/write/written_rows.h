// The columns that a load adds to the rows that it was given.
#pragma once

#include "contract/load.h"
#include "data/cells.h"

namespace floodmark {

class WrittenRows : public BatchStream {
 public:
  // Adds the number of rows that it passes to `rows`. `columns` describe its output.
  WrittenRows(BatchStream& input, const WireSchema& columns, std::int64_t& rows)
      : input_(input), columns_(columns), rows_(rows) {}

  // Puts each row's number in front of it.
  void add_numbers() { numbered_ = true; }
  // Ends each row with the two validity columns of a version that begins at this time.
  void add_validity(std::string start) { valid_from_ = std::move(start); }
  void check_by(RowCheck check) { check_ = std::move(check); }

  Batch next() override;

 private:
  BatchStream& input_;
  const WireSchema& columns_;
  std::int64_t& rows_;
  bool numbered_ = false;
  std::string valid_from_;
  RowCheck check_;
};

}  // namespace floodmark
