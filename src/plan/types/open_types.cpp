#include "plan/types/open_types.h"

#include "data/cell_text.h"
#include "data/geometry.h"
#include "data/number_text.h"

namespace floodmark {

bool is_open(const Type& type) {
  return type.kind == kGeometry ? type.size == kAnySrid
                                : type.kind == kDecimal && has_text_layout(type);
}

Extent::Extent(Type type, const std::function<bool(const Type&)>& closes)
    : type_(std::move(type)), is_open_(is_open(type_) && closes(type_)) {
  for (const Column& child : type_.children) children_.emplace_back(child.type, closes);
}

bool Extent::has_open_part() const {
  return is_open_ || std::ranges::any_of(children_, &Extent::has_open_part);
}

bool Extent::start_from(const Type& stored) {
  if (stored.kind == kText || stored.kind == kJson || stored.kind == kBinary) {
    is_open_ = false;
    children_.clear();
  }
  bool is_known = !is_open_ || stored.kind == type_.kind;
  if (is_open_ && is_known) stored_ = stored;
  for (std::size_t i = 0; i < children_.size(); ++i) {
    const Column* child = matching_child(type_, i, stored);
    is_known =
        (child != nullptr ? children_[i].start_from(child->type) : !children_[i].has_open_part()) &&
        is_known;
  }
  return is_known;
}

void Extent::add_decimal(std::string_view text) {
  const auto number = Decimal::try_parse(text);
  has_nan_ = has_nan_ || !number;
  if (!number) return;
  digits_ = std::max(digits_, number->whole_digits());
  places_ = std::max(places_, number->scale());
  written_places_ =
      std::max(written_places_,
               static_cast<int>(text.size() - std::min(text.find('.'), text.size() - 1) - 1));
}

void Extent::add(const arrow::ArrayData& values) {
  for (std::size_t i = 0; i < children_.size(); ++i) children_[i].add(*children_of(values)[i]);
  const ColumnView view(values);
  for (std::int64_t row = 0; is_open_ && row < values.length; ++row) {
    if (view.is_null(row)) continue;
    type_.kind == kDecimal ? add_decimal(view.bytes(row))
                           : void(srids_.insert(Geometry::parse(view.bytes(row)).srid));
  }
}

void Extent::add_stored(const arrow::ArrayData& values, const Type& type) {
  for (std::size_t i = 0; i < children_.size(); ++i) {
    if (const Column* child = matching_child(type_, i, type))
      children_[i].add_stored(*children_of(values)[child - type.children.data()], child->type);
  }
  const ColumnView view(values);
  for (std::int64_t row = 0; is_open_ && type_.kind == kDecimal && row < values.length; ++row) {
    if (!view.is_null(row)) add_decimal(cell_text(view, type, row));
  }
}

// The widest decimal leaves the most room for later values. MySQL and ClickHouse have wider ones
// still.
std::optional<Type> Extent::closed_decimal(
    const std::function<bool(const Type&)>& is_storable) const {
  constexpr int kRoomyDigits = 18;
  if (has_nan_) return std::nullopt;
  if (stored_ && places_ <= stored_->scale && digits_ <= stored_->size - stored_->scale)
    return Type::decimal(stored_->size, stored_->scale);
  for (const int size : {kMaxFixedDecimalDigits, 65, 76}) {
    const int scale = std::max({places_, stored_ ? stored_->scale : 0,
                                std::min(written_places_, size - std::max(digits_, kRoomyDigits))});
    Type type = Type::decimal(size, scale);
    type.measured = true;
    if (digits_ + scale <= size && size >= (stored_ ? stored_->size : 0) && is_storable(type))
      return type;
  }
  return std::nullopt;
}

Type Extent::closed(const std::function<bool(const Type&)>& is_storable) const {
  if (!has_open_part()) return type_;
  if (type_.kind == kDecimal) return closed_decimal(is_storable).value_or(type_);
  if (type_.kind == kGeometry) {
    if (stored_) return {kGeometry, stored_->size};
    return srids_.size() == 1 ? Type{kGeometry, *srids_.begin()} : type_;
  }
  std::size_t i = 0;
  return with_children(type_,
                       [&](const Type& /*child*/) { return children_[i++].closed(is_storable); });
}

std::string Extent::obstacle(const std::function<bool(const Type&)>& is_storable) const {
  if (has_nan_) return "a value is NaN or infinite, which no decimal there can be";
  if (is_open_ && type_.kind == kDecimal && !closed_decimal(is_storable))
    return fmt::format(
        "its values need {} digits before the point and {} after it, more than a decimal there has",
        digits_, std::max(places_, stored_ ? stored_->scale : 0));
  for (const Extent& child : children_) {
    if (std::string found = child.obstacle(is_storable); !found.empty()) return found;
  }
  return "";
}

}  // namespace floodmark
