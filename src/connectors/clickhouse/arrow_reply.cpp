#include "connectors/clickhouse/arrow_reply.h"

#include <arrow/array/array_base.h>
#include <arrow/ipc/reader.h>

#include "connectors/clickhouse/types.h"
#include "transform/arrow_input.h"
#include "transform/cast.h"

namespace floodmark::clickhouse {
namespace {

constexpr std::size_t kTailBytes = 16'384;

class Collector : public arrow::ipc::CollectListener {
 public:
  arrow::Status OnEOS() override {
    ended = true;
    return arrow::Status::OK();
  }

  bool ended = false;
};

class ArrowReply : public BatchStream {
 public:
  ArrowReply(http::Client& client, Schema found, WireSchema columns)
      : client_(client), found_(std::move(found)), columns_(std::move(columns)) {}

  Batch next() override {
    while (collector_->num_record_batches() == 0) {
      if (!receive()) return nullptr;
    }
    const Batch batch = collector_->PopRecordBatch();
    arrow::ArrayDataVector arrays;
    for (std::size_t i = 0; i < columns_.size(); ++i)
      arrays.push_back(converted(batch->column(static_cast<int>(i)), found_[i].type, columns_[i]));
    rows_ += batch->num_rows();
    return arrow::RecordBatch::Make(layout_of(columns_), batch->num_rows(), std::move(arrays));
  }

  void interrupt() override { client_.interrupt(); }

 private:
  // After a reply has begun, the server can only append its exception and disconnect.
  bool receive() {
    std::string piece;
    try {
      piece = client_.next();
    } catch (const Error&) {
      if (contains(tail_, "DB::Exception")) fail_with_reply(client_, tail_);
      throw;
    }
    if (piece.empty() && (!collector_->ended || is_broken_))
      fail_with_reply(client_, contains(tail_, "DB::Exception") ? tail_ : "the reply ended early.");
    tail_.append(piece, piece.size() - std::min(piece.size(), kTailBytes));
    tail_.erase(0, tail_.size() - std::min(tail_.size(), kTailBytes));
    if (piece.empty()) return false;
    is_broken_ = is_broken_ || collector_->ended ||
                 !decoder_.Consume(arrow::Buffer::FromString(std::move(piece))).ok();
    return true;
  }

  std::shared_ptr<arrow::ArrayData> converted(const std::shared_ptr<arrow::Array>& values,
                                              const Type& found, const WireColumn& column) const {
    const Column wanted{column.name, column.carried_type()};
    if (arrow_name(found) != "String" && !found.is_nested())
      return cast(in_layout(values, {column.name, found}), found, wanted, rows_);
    // Strings are read as bytes, so that the cast validates them.
    const Type bytes = Type::of(kBinary);
    const auto printed = in_layout(values, {column.name, bytes});
    if (found.kind != kDecimal) return cast(printed, bytes, wanted, rows_);
    // The server omits a decimal's trailing zeros.
    return cast(cast(printed, bytes, {column.name, found}, rows_), found, wanted, rows_);
  }

  http::Client& client_;
  Schema found_;
  WireSchema columns_;
  std::shared_ptr<Collector> collector_ = std::make_shared<Collector>();
  arrow::ipc::StreamDecoder decoder_{collector_};
  std::string tail_;
  bool is_broken_ = false;
  std::int64_t rows_ = 0;
};

}  // namespace

std::unique_ptr<BatchStream> read_arrow_reply(http::Client& client, Schema found,
                                              WireSchema columns) {
  return std::make_unique<ArrowReply>(client, std::move(found), std::move(columns));
}

void fail_with_reply(const http::Client& client, std::string_view reply) {
  constexpr std::string_view kMark = "DB::Exception: ";
  if (const auto at = reply.find(kMark); at != std::string_view::npos)
    reply.remove_prefix(at + kMark.size());
  reply = reply.substr(0, std::min(reply.find(" (version "), reply.find(": while executing")));
  if (contains(reply, "Authentication failed") || contains(reply, "(AUTHENTICATION_FAILED)"))
    client.fail_to_connect(reply.substr(0, reply.find('\n')));
  const bool transient = std::ranges::any_of(
      std::array{"TOO_MANY_SIMULTANEOUS_QUERIES", "TOO_MANY_PARTS", "TABLE_IS_READ_ONLY",
                 "KEEPER_EXCEPTION", "UNKNOWN_STATUS_OF_INSERT", "REPLICA_IS_NOT_IN_QUORUM"},
      [reply](std::string_view code) { return contains(reply, code); });
  client.fail_with(reply, transient ? Persistence::kTransient : Persistence::kPermanent);
}

}  // namespace floodmark::clickhouse
