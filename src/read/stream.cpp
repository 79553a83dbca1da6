#include "read/stream_state.h"

namespace floodmark {
namespace {

class ArrowReader : public arrow::RecordBatchReader {
 public:
  explicit ArrowReader(Stream stream) : stream_(std::move(stream)) {}

  std::shared_ptr<arrow::Schema> schema() const override { return stream_.schema(); }

  arrow::Status ReadNext(Batch* batch) override {
    try {
      *batch = stream_.next();
      return arrow::Status::OK();
    } catch (const std::exception& error) {
      return arrow::Status::IOError(error.what());
    }
  }

 private:
  Stream stream_;
};

}  // namespace

Stream::State::State(std::unique_ptr<Source> source, Schema columns,
                     std::shared_ptr<std::atomic<bool>> finished,
                     std::function<void(std::unique_ptr<Source>)> on_end)
    : source_(std::move(source)),
      snapshot_(source_->begin(Completeness::kVisibleRows)),
      columns_(std::move(columns)),
      finished_(std::move(finished)),
      on_end_(std::move(on_end)) {}

Batch Stream::State::next() {
  if (failure_) std::rethrow_exception(failure_);
  if (!rows_) return nullptr;
  try {
    if (Batch batch = rows_->next()) return batch;
    rows_.reset();
    std::exchange(snapshot_, nullptr)->end();
    *finished_ = true;
    on_end_(std::move(source_));
    return nullptr;
  } catch (...) {
    failure_ = std::current_exception();
    rows_.reset();
    snapshot_.reset();
    source_.reset();
    throw;
  }
}

std::shared_ptr<arrow::Schema> Stream::schema() const {
  return layout_of(typed(state_->columns()));
}

Batch Stream::next() { return state_->next(); }

std::shared_ptr<arrow::Table> Stream::to_table() {
  arrow::RecordBatchVector batches;
  for (const Batch& batch : *this) batches.push_back(batch);
  return unwrap(arrow::Table::FromRecordBatches(schema(), batches));
}

std::shared_ptr<arrow::RecordBatchReader> Stream::to_arrow() {
  return std::make_shared<ArrowReader>(*this);
}

}  // namespace floodmark
