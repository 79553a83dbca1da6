#include "data/batch.h"

#include <arrow/util/key_value_metadata.h>

#include "base/failure.h"
#include "data/time_text.h"

namespace floodmark {

Type WireColumn::carried_type() const {
  if (transport == Transport::kTyped) return type;
  return Type::of(transport == Transport::kText ? kText : kBinary);
}

WireSchema typed(const Schema& schema) {
  WireSchema wire;
  for (const auto& [name, type] : schema) wire.push_back({name, type});
  return wire;
}

bool has_text_layout(const Type& type) {
  if (type.kind == kDecimal) return type.size == 0 || type.size > kMaxFixedDecimalDigits;
  return type.kind == kText || type.kind == kJson || type.kind == kEnum || type.kind == kOther ||
         type.kind == kUntyped;
}

std::int64_t ticks_per_second(const Type& timestamp) {
  return timestamp.size == kNanosecondDigits ? kNanosPerSecond : kMicrosPerSecond;
}

std::shared_ptr<arrow::DataType> layout_of(const Type& type) {
  if (has_text_layout(type)) return arrow::utf8();
  const auto unit = type.size == kNanosecondDigits ? arrow::TimeUnit::NANO : arrow::TimeUnit::MICRO;
  switch (type.kind) {
    case kBoolean: return arrow::boolean();
    case kInteger:
      if (type.size <= 16) return type.size == 8 ? arrow::int8() : arrow::int16();
      return type.size == 32 ? arrow::int32() : arrow::int64();
    case kFloat: return type.size == 32 ? arrow::float32() : arrow::float64();
    case kDecimal: return arrow::decimal128(type.size, type.scale);
    case kDate: return arrow::date32();
    case kTime: return arrow::time64(arrow::TimeUnit::MICRO);
    case kTimestamp: return arrow::timestamp(unit);
    case kTimestampTz: return arrow::timestamp(unit, "UTC");
    case kInterval: return arrow::month_day_nano_interval();
    case kUuid: return arrow::fixed_size_binary(16);
    default: return arrow::binary();
  }
}

std::shared_ptr<arrow::Schema> layout_of(const WireSchema& schema) {
  arrow::FieldVector fields;
  for (const WireColumn& column : schema) {
    const Type type = column.carried_type();
    auto field = arrow::field(column.name, layout_of(type));
    if (type.kind == kUuid) {
      field =
          field->WithMetadata(arrow::key_value_metadata({"ARROW:extension:name"}, {"arrow.uuid"}));
    }
    fields.push_back(std::move(field));
  }
  return arrow::schema(std::move(fields));
}

void check(const arrow::Status& status) {
  if (!status.ok()) fail(ErrorKind::kData, "{}", status.ToString());
}

std::unique_ptr<BatchStream> map_batches(std::unique_ptr<BatchStream> input,
                                         std::function<Batch(const Batch&)> change) {
  struct Mapped : BatchStream {
    Batch next() override {
      const Batch batch = input->next();
      return batch ? change(batch) : nullptr;
    }
    void interrupt() override { input->interrupt(); }

    std::unique_ptr<BatchStream> input;
    std::function<Batch(const Batch&)> change;
  };
  auto mapped = std::make_unique<Mapped>();
  mapped->input = std::move(input);
  mapped->change = std::move(change);
  return mapped;
}

}  // namespace floodmark
