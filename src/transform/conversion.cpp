#include "transform/conversion.h"

#include "base/redaction.h"
#include "data/cell_text.h"
#include "transform/cast.h"
#include "transform/masked_values.h"

namespace floodmark {
namespace {

class Conversion : public BatchStream {
 public:
  Conversion(std::unique_ptr<BatchStream> input, Routes routes, WireSchema written, RowCheck check,
             BadRowSink* bad_rows)
      : input_(std::move(input)),
        routes_(std::move(routes)),
        written_(std::move(written)),
        read_(read_columns(routes_, written_)),
        check_(std::move(check)),
        bad_rows_(bad_rows),
        layout_(layout_of(written_)) {}

  Batch next() override {
    return with_redacted_errors(has_mask(routes_), [this] { return next_converted(); });
  }
  void interrupt() override { input_->interrupt(); }

 private:
  Batch next_converted() {
    while (const Batch batch = input_->next()) {
      const std::int64_t first = std::exchange(rows_, rows_ + batch->num_rows());
      try {
        if (bad_rows_ == nullptr) return converted(batch, first);
        Batch good = convert_good_rows(batch, first, read_,
                                       std::bind_front(&Conversion::converted, this), *bad_rows_);
        if (good->num_rows() > 0) return good;
      } catch (const BadRow& bad) {
        throw bad.with_cells(cells_of(read_, views_of(*batch), bad.row() - first));
      }
    }
    return nullptr;
  }

  Batch converted(const Batch& batch, std::int64_t first) {
    arrow::ArrayDataVector columns;
    converter_.begin_batch(first);
    for (int read = 0; const ColumnRoute& route : routes_) {
      const WireColumn& written = written_[columns.size()];
      auto& values = columns.emplace_back(
          route.is_constant ? repeated(route.source.type, route.constant, batch->num_rows())
                            : batch->column_data(read++));
      if (written.transport == Transport::kTyped)
        values = converter_.convert(values, route, written);
      if (route.is_key) check_key(*values, route.name(), first);
    }
    Batch result = arrow::RecordBatch::Make(layout_, batch->num_rows(), std::move(columns));
    if (check_) check_(*result, first);
    return result;
  }

  void check_key(const arrow::ArrayData& values, const std::string& name,
                 std::int64_t first) const {
    if (values.GetNullCount() == 0) return;
    const ColumnView view(values);
    std::int64_t row = 0;
    while (!view.is_null(row)) ++row;
    if (bad_rows_ != nullptr) fail_at(name, first + row, BadValue("a key cannot be NULL"));
    fail(
        ErrorKind::kData,
        "column \"{}\", row {}: a key cannot be NULL. Fill it in, or choose another --primary-key.",
        name, first + row + 1);
  }

  std::unique_ptr<BatchStream> input_;
  Converter converter_;
  Routes routes_;
  WireSchema written_;
  WireSchema read_;
  RowCheck check_;
  BadRowSink* bad_rows_;
  std::shared_ptr<arrow::Schema> layout_;
  std::int64_t rows_ = 0;
};

// A file has no types of its own. Where its inferred type is of another family than the column
// that it goes into, that column's type reads the file's text.
WireColumn inferred_read_as(const Column& source, Type written) {
  const Type& type = source.type;
  const bool is_number =
      type.is_number() && written.is_number() && !(type.may_be_whole && written.kind == kInteger);
  if (type.kind == written.kind || written.kind == kUntyped || is_number ||
      (type.is_dated() && written.is_dated()) || (type.kind == kBoolean && written.is_number()))
    return {source.name, type};
  if (written.kind == kText)
    return {source.name, type, type.kind == kJson ? Transport::kTyped : Transport::kText};
  // The cast that follows checks any lower precision.
  if (written.is_timestamp() || written.kind == kTime)
    written.size = std::max(written.size, kMicrosecondDigits);
  written.inferred = true;
  return {source.name, written};
}

}  // namespace

void Converter::begin_batch(std::int64_t first_row) {
  fields_.begin_batch();
  first_row_ = first_row;
}

std::shared_ptr<arrow::ArrayData> Converter::convert(std::shared_ptr<arrow::ArrayData> values,
                                                     const ColumnRoute& route,
                                                     const WireColumn& written) {
  Type type = route.read_as(written).carried_type();
  const auto cast_to = [&](const Type& next) {
    values = cast(values, type, {route.source.name, next}, first_row_);
    type = next;
  };
  if (route.strips_nul && !route.field) values = strip_nul(values, type);
  if (route.unquotes_json) values = unquote_json(*values);
  if (route.hint) cast_to(*route.hint);
  if (route.field) {
    values = fields_.take(*values, {route.source.name, type}, *route.field, first_row_);
    type = route.field->type;
    if (route.strips_nul) values = strip_nul(values, type);
  }
  if (route.mask) {
    if (type.padded) cast_to(Type::of(kText));
    const Column result{route.name(), route.offered_type()};
    values = masked(*values, type, *route.mask, result, first_row_);
    type = result.type;
  }
  return cast(values, type, {route.name(), written.type}, first_row_);
}

Type ColumnRoute::offered_type() const {
  Type type = unmasked_type();
  if (mask) return mask->result_type({name(), type});
  // Values that are to be changed must not bypass the change.
  if (strips_nul) type.native.reach = std::min(type.native.reach, NativeType::Reach::kPortable);
  return type;
}

WireColumn ColumnRoute::read_as(const WireColumn& written) const {
  if (written.transport != Transport::kTyped) return {source.name, source.type, written.transport};
  // Text is the way out for what a list cannot hold, and so is the engine's own.
  if (hint && hint->kind == kText && source.type.native.prints_itself)
    return {source.name, source.type, Transport::kText};
  if (field && !hint) return {source.name, source.type};
  // A mask must see the same text whatever the destination, and whatever type the other values
  // suggest.
  if (mask && !hint) {
    const TypeKind kind = source.type.kind;
    const bool as_text = source.type.inferred ? mask->takes_text() && kind != kText && kind != kJson
                         : source.type.loose  ? kind != kBinary && kind != kUuid
                                              : kind == kDecimal;
    return {source.name, source.type, as_text ? Transport::kText : Transport::kTyped};
  }
  if (source.type.inferred && !hint) return inferred_read_as(source, written.type);
  const bool overrules_loose = hint && source.type.loose;
  if (overrules_loose && hint->kind == kBinary) return {source.name, *hint};
  // A loose column may hold a stray string, and a decimal one a NaN. Their own layouts have no room
  // for those, but the type that they are going to may.
  const bool as_text = overrules_loose || (source.type.kind == kDecimal && !source.type.loose &&
                                           (hint || has_text_layout(written.type)));
  return {source.name, source.type, as_text ? Transport::kText : Transport::kTyped};
}

bool has_mask(const Routes& routes) {
  return std::ranges::any_of(routes,
                             [](const ColumnRoute& route) { return route.mask.has_value(); });
}

std::size_t column_position(const Names& names, const std::string& typed, std::string_view option) {
  const auto alike = [&typed](const std::string& name) { return equal_ignoring_case(name, typed); };
  auto found = std::ranges::find(names, typed);
  if (found == names.end() && std::ranges::count_if(names, alike) == 1)
    found = std::ranges::find_if(names, alike);
  if (found == names.end()) {
    refuse("{} names \"{}\", which is not among the columns read.{}", option, typed,
           suggestion(typed, names));
  }
  return static_cast<std::size_t>(found - names.begin());
}

Routes routes_of(const Schema& columns, const std::map<std::string, std::string>& types,
                 std::string_view option) {
  Routes routes;
  for (const Column& column : columns) routes.push_back({.source = column});
  for (const auto& [name, type] : types) {
    ColumnRoute& route = routes[column_position(names_of(columns), name, option)];
    route.source.type = as_deep_as(route.source.type, route.hint.emplace(Type::parse(type)));
  }
  return routes;
}

WireSchema read_columns(const Routes& routes, const WireSchema& written, BadRowSink* bad_rows) {
  WireSchema columns;
  for (std::size_t i = 0; i < routes.size(); ++i) {
    if (!routes[i].is_constant)
      columns.emplace_back(routes[i].read_as(written[i])).bad_rows = bad_rows;
  }
  return columns;
}

std::unique_ptr<BatchStream> convert(std::unique_ptr<BatchStream> input, Routes routes,
                                     WireSchema written, RowCheck check, BadRowSink* bad_rows) {
  return std::make_unique<Conversion>(std::move(input), std::move(routes), std::move(written),
                                      std::move(check), bad_rows);
}

}  // namespace floodmark
