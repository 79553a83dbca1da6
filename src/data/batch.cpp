#include "data/batch.h"

#include <arrow/util/key_value_metadata.h>

#include "base/failure.h"
#include "data/geometry.h"
#include "data/time_text.h"

namespace floodmark {

namespace {

// The metadata tells other programs which columns are UUIDs and geometries.
std::shared_ptr<arrow::Field> field_of(const Column& column) {
  const auto& [name, type] = column;
  const auto tagged = [&](const Names& values) {
    Names keys = {"ARROW:extension:name", "ARROW:extension:metadata"};
    keys.resize(values.size());
    return arrow::field(name, layout_of(type), arrow::key_value_metadata(keys, values));
  };
  if (type.kind == kUuid) return tagged({"arrow.uuid"});
  if (type.kind != kGeometry || type.size == kAnySrid) return arrow::field(name, layout_of(type));
  return tagged({"geoarrow.wkb",
                 type.size == 0 ? "{}" : fmt::format(R"({{"crs":"{}"}})", crs_of(type.size))});
}

}  // namespace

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
    case kList: return arrow::list(field_of(type.children[0]));
    case kMap:
      return std::make_shared<arrow::MapType>(field_of(type.children[0])->WithNullable(false),
                                              field_of(type.children[1]));
    case kStruct: {
      arrow::FieldVector fields;
      for (const Column& child : type.children) fields.push_back(field_of(child));
      return arrow::struct_(fields);
    }
    default: return arrow::binary();
  }
}

std::shared_ptr<arrow::Schema> layout_of(const WireSchema& schema) {
  arrow::FieldVector fields;
  for (const WireColumn& column : schema)
    fields.push_back(field_of({column.name, column.carried_type()}));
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
