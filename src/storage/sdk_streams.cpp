#include "storage/sdk_streams.h"

#include <arrow/buffer.h>

#include "storage/sdk_call.h"

namespace floodmark::files {
namespace {

using arrow::Result;
using arrow::Status;

// A stream's failure reaches the run as a Status, which is not retried. So the retries are here.
constexpr int kMostStalls = 3;

Status stalled(SdkCall& call) { return Status::IOError(call.silence().complaint()); }

class WatchedFile : public arrow::io::RandomAccessFile {
 public:
  WatchedFile(std::shared_ptr<RandomAccessFile> file, Context context)
      : file_(std::move(file)), context_(std::move(context)) {}

  Status Close() override { return file_->Close(); }
  bool closed() const override { return file_->closed(); }
  Result<std::int64_t> Tell() const override { return position_; }
  Status Seek(std::int64_t position) override {
    position_ = position;
    return Status::OK();
  }

  Result<std::int64_t> GetSize() override {
    return repeating([&] { return file_->GetSize(); });
  }
  Result<std::shared_ptr<const arrow::KeyValueMetadata>> ReadMetadata() override {
    return repeating([&] { return file_->ReadMetadata(); });
  }

  using RandomAccessFile::ReadAt;
  Result<std::int64_t> ReadAt(std::int64_t at, std::int64_t count, bool may_be_short,
                              void* out) override {
    return repeating([&] { return file_->ReadAt(at, count, may_be_short, out); });
  }
  Result<std::shared_ptr<arrow::Buffer>> ReadAt(std::int64_t at, std::int64_t count,
                                                bool may_be_short) override {
    return repeating([&] { return file_->ReadAt(at, count, may_be_short); });
  }

  Result<std::int64_t> Read(std::int64_t count, void* out) override {
    ARROW_ASSIGN_OR_RAISE(const std::int64_t read, ReadAt(position_, count, true, out));
    position_ += read;
    return read;
  }
  Result<std::shared_ptr<arrow::Buffer>> Read(std::int64_t count) override {
    ARROW_ASSIGN_OR_RAISE(auto bytes, ReadAt(position_, count, true));
    position_ += bytes->size();
    return bytes;
  }

 private:
  template <typename Read>
  std::invoke_result_t<Read> repeating(const Read& read) const {
    for (SdkCall call(context_, kMostStalls);;) {
      const int before = call.stalls();
      auto result = read();
      if (result.ok() || call.stalls() == before) return result;
      if (!call.may_try_again()) return stalled(call);
    }
  }

  std::shared_ptr<RandomAccessFile> file_;
  Context context_;
  std::int64_t position_ = 0;
};

class WatchedStream : public arrow::io::OutputStream {
 public:
  WatchedStream(std::shared_ptr<OutputStream> stream, Context context)
      : stream_(std::move(stream)), context_(std::move(context)) {}

  bool closed() const override { return stream_->closed(); }
  Result<std::int64_t> Tell() const override { return stream_->Tell(); }
  Status Close() override {
    return once([&] { return stream_->Close(); });
  }
  Status Flush() override {
    return once([&] { return stream_->Flush(); });
  }

  using OutputStream::Write;
  Status Write(const void* data, std::int64_t count) override {
    return once([&] { return stream_->Write(data, count); });
  }

 private:
  // Only the SDK knows whether a write can be repeated.
  template <typename Write>
  Status once(const Write& write) const {
    SdkCall call(context_, kMostStalls);
    const Status status = write();
    return status.ok() || call.stalls() == 0 ? status : stalled(call);
  }

  std::shared_ptr<OutputStream> stream_;
  Context context_;
};

}  // namespace

std::shared_ptr<arrow::io::RandomAccessFile> watched(
    std::shared_ptr<arrow::io::RandomAccessFile> file, const Context& context) {
  return std::make_shared<WatchedFile>(std::move(file), context);
}

std::shared_ptr<arrow::io::OutputStream> watched(std::shared_ptr<arrow::io::OutputStream> stream,
                                                 const Context& context) {
  return std::make_shared<WatchedStream>(std::move(stream), context);
}

}  // namespace floodmark::files
