// Reads a few columns ahead of a load, to learn what their values are like.
#pragma once

#include <functional>

#include "contract/source.h"
#include "data/cells.h"
#include "floodmark/context.h"

namespace floodmark {

struct TrialColumn {
  std::string item;  // As in Query::columns.
  WireColumn wire;
  // Judges some of the values. It is not asked again once it has said no.
  std::function<bool(const std::shared_ptr<arrow::ArrayData>&)> accepts;
  bool is_accepted = true;
};

class TrialRead {
 public:
  // Of the rows of these queries, whatever their columns.
  TrialRead(Source& source, std::vector<Query> queries, Completeness completeness,
            const Context& context)
      : source_(source),
        queries_(std::move(queries)),
        completeness_(completeness),
        context_(context) {}

  // In one read, which ends early if every column is refused.
  void judge(std::vector<TrialColumn>& columns) const;

  struct Counts {
    std::size_t rows = 0;
    std::size_t distinct = 0;
  };
  // Of the rows that these columns make, each cast to its type among `types`.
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
