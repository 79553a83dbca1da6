#include "formats/row_writer.h"

namespace floodmark::files {
namespace {

// Arrow's writers close their stream when they are destroyed, which in a bucket would publish half
// a file.
class Unclosable : public arrow::io::OutputStream {
 public:
  explicit Unclosable(std::shared_ptr<arrow::io::OutputStream> stream)
      : stream_(std::move(stream)) {}

  arrow::Status Write(const void* bytes, std::int64_t size) override {
    position_ += size;
    return stream_->Write(bytes, size);
  }
  using OutputStream::Write;
  arrow::Result<std::int64_t> Tell() const override { return position_; }
  arrow::Status Close() override { return arrow::Status::OK(); }
  bool closed() const override { return false; }

 private:
  std::shared_ptr<arrow::io::OutputStream> stream_;
  std::int64_t position_ = 0;
};

}  // namespace

Type stored_type(Format format, const Type& type) {
  Type stored{.kind = type.kind, .size = type.size, .scale = type.scale};
  if (type.is_nested()) {
    stored = is_columnar(format) && has_usable_fields(type)
                 ? with_children(type,
                                 [format](const Type& child) {
                                   return stored_type(
                                       format, child.kind == kGeometry ? Type::of(kBinary) : child);
                                 })
                 : Type::of(kJson);
  }
  if (type.kind == kGeometry && (!is_columnar(format) || type.size == kAnySrid))
    stored = Type::of(is_columnar(format) ? kBinary : kText);
  if (type.kind == kTime || type.kind == kTimestampTz || type.kind == kInterval ||
      (type.kind == kTimestamp && type.size < kMicrosecondDigits))
    stored = Type::of(type.kind);
  if (has_text_layout(type) && type.kind != kJson)
    stored = Type::of(type.kind == kDecimal && !is_columnar(format) ? kDecimal : kText);
  if (type.kind == kInterval && format == Format::kParquet) stored = Type::of(kText);
  if (type.kind == kTimestampTz && format == Format::kXlsx) stored = Type::of(kText);
  stored.native = {"file", to_string(stored), NativeType::Reach::kPortable};
  return stored;
}

std::optional<Type> declared_type(Format format, const Type& type) {
  return is_columnar(format) ? std::optional(stored_type(format, type)) : std::nullopt;
}

std::unique_ptr<RowWriter> RowWriter::create(const Output& output) {
  if (output.options.format == Format::kXlsx) return create_xlsx_writer(output);
  return is_columnar(output.options.format) ? create_columnar_writer(output)
                                            : create_text_writer(output);
}

RowWriter::RowWriter(const Output& output)
    : url_(output.store.url(output.path)),
      upload_(output.store.create(output.path)),
      stream_(std::make_shared<Unclosable>(upload_->stream())) {}

std::int64_t RowWriter::finish() {
  end();
  upload_->finish();
  return size();
}

void RowWriter::must(const arrow::Status& status) const {
  if (!status.ok())
    fail(ErrorKind::kDestination, "cannot write {}: {}", url_,
         status.ToStringWithoutContextLines());
}

}  // namespace floodmark::files
