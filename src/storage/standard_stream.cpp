// Standard input and output, as a store of one file.
#include <arrow/io/file.h>
#include <poll.h>
#include <unistd.h>

#include "base/printable.h"
#include "data/batch.h"
#include "storage/address.h"
#include "storage/spool.h"

namespace floodmark::files {
namespace {

constexpr std::size_t kPipeBytes = std::size_t{1} << 16;

// Returns once the descriptor is ready, or the run is cancelled.
void await(int descriptor, std::int16_t event, const Context& context) {
  constexpr int kCheckMillis = 100;
  for (pollfd wanted{descriptor, event, 0}; poll(&wanted, 1, kCheckMillis) <= 0;)
    context.cancel.throw_if_cancelled();
  context.cancel.throw_if_cancelled();
}

class SpoolStream : public arrow::io::OutputStream {
 public:
  arrow::Status Write(const void* data, std::int64_t size) override {
    spool.append({static_cast<const char*>(data), static_cast<std::size_t>(size)});
    return arrow::Status::OK();
  }
  arrow::Result<std::int64_t> Tell() const override { return spool.size(); }
  arrow::Status Close() override { return arrow::Status::OK(); }
  bool closed() const override { return false; }

  Spool spool;
};

// Nothing is printed until the whole file is written, so a run that fails or starts again prints no
// row.
class Printout : public Upload {
 public:
  explicit Printout(Context context) : context_(std::move(context)) {}

  std::shared_ptr<arrow::io::OutputStream> stream() override { return stream_; }

  void finish() override {
    const auto file = stream_->spool.open();
    const bool is_terminal = isatty(STDOUT_FILENO) == 1;
    std::string line;
    for (std::int64_t at = 0; at < stream_->spool.size(); at += kPipeBytes) {
      const auto piece = unwrap(file->ReadAt(at, kPipeBytes));
      is_terminal ? show(line += std::string_view(*piece)) : print(std::string_view(*piece));
    }
    print(printable(line));
  }

 private:
  // Prints the whole lines with their control characters escaped, and leaves the rest.
  void show(std::string& text) const {
    Names lines = split(text, '\n');
    text = lines.back();
    lines.pop_back();
    for (const std::string& line : lines) print(printable(line) + "\n");
  }

  void print(std::string_view bytes) const {
    while (!bytes.empty()) {
      await(STDOUT_FILENO, POLLOUT, context_);
      const ssize_t count = write(STDOUT_FILENO, bytes.data(), bytes.size());
      if (count < 0 && errno != EINTR && errno != EAGAIN)
        fail(ErrorKind::kDestination, "cannot write standard output: {}.",
             std::generic_category().message(errno));
      bytes.remove_prefix(static_cast<std::size_t>(std::max<ssize_t>(count, 0)));
    }
  }

  Context context_;
  std::shared_ptr<SpoolStream> stream_ = std::make_shared<SpoolStream>();
};

class StandardStream : public ObjectStore {
 public:
  StandardStream(const Context& context, ErrorKind kind) : ObjectStore(context, kind, "") {}

  std::optional<FileEntry> stat(const std::string& path) override {
    if (path != kStandardInput) return std::nullopt;
    return FileEntry{.path = path, .size = input().size(), .version = "1"};
  }
  std::vector<FileEntry> list(const std::string& /*folder*/, Depth /*depth*/) override {
    return {};
  }
  std::shared_ptr<arrow::io::RandomAccessFile> open(const FileEntry& /*file*/) override {
    return input().open();
  }
  std::unique_ptr<Upload> create(const std::string& /*path*/) override {
    return std::make_unique<Printout>(context());
  }

 private:
  // A run reads its file more than once, so the input is kept.
  const Spool& input() {
    if (input_) return *input_;
    if (isatty(STDIN_FILENO) == 1)
      refuse("standard input is a terminal. Pipe the rows in, or name a file.");
    auto spool = std::make_unique<Spool>();
    std::string buffer(kPipeBytes, '\0');
    for (ssize_t count = -1; count != 0;) {
      await(STDIN_FILENO, POLLIN, context());
      count = ::read(STDIN_FILENO, buffer.data(), buffer.size());
      if (count < 0 && errno != EINTR && errno != EAGAIN)
        fail_to("read", std::string(kStandardInput), std::generic_category().message(errno));
      if (count > 0) spool->append({buffer.data(), static_cast<std::size_t>(count)});
    }
    return *(input_ = std::move(spool));
  }

  std::unique_ptr<Spool> input_;
};

}  // namespace

std::shared_ptr<ObjectStore> open_standard_stream(const Context& context, ErrorKind kind) {
  return std::make_shared<StandardStream>(context, kind);
}

}  // namespace floodmark::files
