#include "capture/changes/change_rows.h"

#include "capture/changes/value_chains.h"
#include "data/cells.h"
#include "run/attempt.h"

namespace floodmark {
namespace {

constexpr std::int64_t kMicrosPerMilli = 1000;

std::int64_t whole_millis(std::int64_t micros) {
  return micros / kMicrosPerMilli * kMicrosPerMilli;
}

class ChangeRows : public BatchStream {
 public:
  ChangeRows(const TableChanges& changes, const ChangeColumns& columns,
             std::unique_ptr<CellDecoder> decoder, const WireSchema& layout, std::int64_t sequence)
      : changes_(changes),
        columns_(columns),
        decoder_(std::move(decoder)),
        layout_(layout_of(layout)),
        reader_(changes.spool),
        sequence_(sequence) {
    if (!changes.unsent.empty()) chains_.emplace(changes, columns.key);
    for (const auto& extras : {columns.stored, columns.helpers}) {
      for (const Extra extra : extras) extras_.emplace_back(extra, column_for(extra).type);
    }
  }

  Batch next() override {
    for (SpooledChange* change = nullptr;
         !decoder_->full() && (change = reader_.next()) != nullptr;)
      add(*change);
    const Batch decoded = decoder_->finish();
    if (!decoded) return nullptr;
    arrow::ArrayDataVector arrays = decoded->column_data();
    auto base_key = arrays.end() - (chains_ ? std::ssize(columns_.key) : 0);
    for (std::size_t i = 0; i < extras_.size(); ++i) {
      auto values = extras_[i].second.finish();
      if (i < columns_.stored.size()) {
        base_key = arrays.insert(base_key, std::move(values)) + 1;
      } else {
        arrays.push_back(std::move(values));
      }
    }
    return arrow::RecordBatch::Make(layout_, decoded->num_rows(), std::move(arrays));
  }

 private:
  void add(SpooledChange& change) {
    if (chains_) {
      const LogRow base_key = chains_->complete(change, reader_);
      change.cells.insert(change.cells.end(), base_key.begin(), base_key.end());
    }
    decoder_->add(change.cells);
    ++sequence_;
    for (auto& [extra, column] : extras_) append(extra, change, column);
  }

  void append(Extra extra, const SpooledChange& change, ColumnBuilder& column) const {
    constexpr std::array<std::string_view, 4> kOperations = {"insert", "update", "delete",
                                                             "truncate"};
    switch (extra) {
      case Extra::kIsDeleted:
      case Extra::kDeletesKey: return column.append_boolean(change.operation == Operation::kDelete);
      case Extra::kPosition: return column.append_bytes(change.position);
      case Extra::kSyncedAt: return column.append_fixed(now_);
      case Extra::kOperation:
        return column.append_bytes(kOperations.at(static_cast<std::size_t>(change.operation)));
      case Extra::kSequence: return column.append_fixed(sequence_);
      case Extra::kCommittedAt: return column.append_fixed(whole_millis(change.micros));
      case Extra::kCommitTime:
      case Extra::kCommit: return column.append_fixed(change.micros);
      case Extra::kUnsent: break;
    }
    std::string flags;
    for (const std::size_t i : changes_.unsent)
      flags += change.cells[i].state == LogCell::State::kUnsent ? '1' : '0';
    contains(flags, "1") ? column.append_bytes(flags) : column.append_null();
  }

  const TableChanges& changes_;
  ChangeColumns columns_;
  std::unique_ptr<CellDecoder> decoder_;
  std::shared_ptr<arrow::Schema> layout_;
  ChangeSpool::Reader reader_;
  std::optional<ValueChains> chains_;
  std::vector<std::pair<Extra, ColumnBuilder>> extras_;
  std::int64_t sequence_;
  std::int64_t now_ = whole_millis(micros_of(Instant::now()));
};

}  // namespace

Column column_for(Extra extra) {
  constexpr int kMillisecondDigits = 3;
  const Type stamp{.kind = kTimestampTz, .size = kMillisecondDigits};
  switch (extra) {
    case Extra::kIsDeleted: return {std::string(kSoftDeleteColumn), Type::of(kBoolean)};
    case Extra::kPosition: return {"_cdc_lsn", Type::of(kText)};
    case Extra::kSyncedAt: return {"_cdc_synced_at", stamp};
    case Extra::kOperation: return {"_cdc_operation", Type::of(kText)};
    case Extra::kSequence: return {"_cdc_sequence", Type::integer(64)};
    case Extra::kCommittedAt: return {"_cdc_committed_at", stamp};
    case Extra::kUnsent: return {std::string(kUnsentColumn), Type::of(kText)};
    case Extra::kCommitTime: return {std::string(kCommitTimeColumn), Type::of(kTimestampTz)};
    case Extra::kCommit: return {std::string(kCommitColumn), Type::integer(64)};
    default: return {std::string(kDeletedColumn), Type::of(kBoolean)};
  }
}

std::vector<Extra> stored_extras(WriteStrategy strategy) {
  if (strategy == kMerge) return {Extra::kIsDeleted, Extra::kPosition, Extra::kSyncedAt};
  if (strategy == kAppend)
    return {Extra::kOperation, Extra::kSequence, Extra::kPosition, Extra::kCommittedAt};
  return {};
}

std::string stamp_text(std::int64_t micros) {
  return Instant::from_ticks(whole_millis(micros), kMicrosPerSecond).text(true);
}

std::unique_ptr<BatchStream> change_rows(const TableChanges& changes, const ChangeColumns& columns,
                                         std::unique_ptr<CellDecoder> decoder,
                                         const WireSchema& layout, std::int64_t sequence) {
  return std::make_unique<ChangeRows>(changes, columns, std::move(decoder), layout, sequence);
}

}  // namespace floodmark
