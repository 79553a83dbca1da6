// Collects the rows of one commit that cannot be loaded, for --rejects.
#pragma once

#include <mutex>

#include "plan/job/plan.h"

namespace floodmark {

class RejectedRows : public BadRowSink {
 public:
  // The arguments must outlive it. The run's earlier commits have rejected `earlier` rows.
  RejectedRows(const Job& job, const Plan& plan, Load& load, std::int64_t earlier);

  // Fails if that is one too many.
  void take(const WireSchema& columns, const Batch& row, const BadRow& cause) override;
  // Gives them to the load, after its reads. Returns how many there are.
  std::int64_t hand_over();

 private:
  // One column of a rejected row.
  struct Cell {
    std::shared_ptr<arrow::ArrayData> loadable;  // Null if it cannot be converted.
    bool is_known = false;
    std::optional<std::string> text;  // As it would be loaded, or else as it was read.
  };

  Cell cell_of(std::size_t i, const WireSchema& columns, const arrow::RecordBatch& row,
               const BadRow::Cells& unread) const;
  void keep_key(const std::vector<Cell>& cells);

  const Job& job_;
  const Plan& plan_;
  Load& load_;
  std::int64_t room_;
  std::vector<std::size_t> key_;  // Positions among the load's columns.
  WireSchema key_columns_;

  std::mutex mutex_;
  std::vector<Reject> rejects_;
  std::map<std::string, int> copies_;  // Counts the rejects that are alike, by their digest.
  std::size_t bytes_ = 0;
  BatchBuilder keys_;
};

}  // namespace floodmark
