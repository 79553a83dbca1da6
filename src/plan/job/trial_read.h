// Reads a few columns ahead of a load, to learn what their values are like.
#pragma once

#include "contract/source.h"
#include "data/cells.h"
#include "floodmark/context.h"

namespace floodmark {

// Tests one batch of a column's values. It is not called again once it has returned false.
using ValueTest = std::function<bool(const std::shared_ptr<arrow::ArrayData>&)>;

struct TrialColumn {
  std::string item;  // As in Query::columns.
  WireColumn wire;
  ValueTest accepts;
  bool is_accepted = true;
};

class TrialRead {
 public:
  // It reads the rows of these queries, and ignores their column lists.
  TrialRead(Source& source, std::vector<Query> queries, Completeness completeness,
            const Context& context)
      : source_(source),
        queries_(std::move(queries)),
        completeness_(completeness),
        context_(context) {}

  // Tests all the columns in one read, which ends early once every test has failed.
  void test(std::vector<TrialColumn>& columns) const;

  struct Counts {
    std::size_t rows = 0;
    std::size_t distinct = 0;
  };
  // Counts all rows and distinct rows, after casting each column to its entry in `types`.
  Counts count(const std::vector<TrialColumn>& columns, const std::vector<Type>& types) const;

 private:
  // `visit` returns whether to go on.
  void each_batch(const std::vector<TrialColumn>& columns,
                  const std::function<bool(const arrow::RecordBatch&)>& visit) const;

  Source& source_;
  std::vector<Query> queries_;
  Completeness completeness_;
  const Context& context_;
};

}  // namespace floodmark
