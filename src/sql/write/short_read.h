// A run with nothing new reads only its overlap, which is mostly a row or two that the table holds.
// Looking those up takes one statement, where staging and applying them takes eight.
#pragma once

#include <deque>

#include "contract/load.h"
#include "sql/connection/reader.h"

namespace floodmark {

// Takes the first rows of a read, and gives them again, followed by any others.
class ShortRead : public BatchStream {
 public:
  // Unless is_whole(), `rows` must outlive it.
  explicit ShortRead(BatchStream& rows);

  bool is_whole() const { return rest_ == nullptr; }
  std::int64_t rows() const { return rows_; }
  // Whether `select`, which has the alias t and no WHERE, gives the same bytes for each of the
  // rows. The spec's key must be plain, and unique there. Call it before next().
  bool is_held(SqlReader& reader, const std::string& select, const WireSchema& columns,
               const LoadSpec& spec) const;

  Batch next() override;

 private:
  std::deque<Batch> first_;
  BatchStream* rest_;
  std::int64_t rows_ = 0;
};

}  // namespace floodmark
