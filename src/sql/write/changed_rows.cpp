#include "sql/write/changed_rows.h"

#include "data/cell_text.h"
#include "sql/write/staged_rows.h"

namespace floodmark {
namespace {

WireSchema as_changes(WireSchema columns) {
  columns.push_back({std::string(kDeletedColumn), Type::of(kBoolean)});
  return columns;
}

}  // namespace

bool is_plain_key(const WireColumn& column) {
  const Type& type = column.type;
  return column.transport == Transport::kTyped && !type.loose && !type.padded &&
         (type.kind == kInteger || type.kind == kDate || type.kind == kUuid || type.kind == kText);
}

ChangedRows::ChangedRows(BatchStream& read, BatchStream& held, const WireSchema& columns,
                         const LoadSpec& spec, std::string table)
    : columns_(columns),
      table_(std::move(table)),
      read_{read},
      held_{held},
      output_(as_changes(columns)) {
  for (std::size_t i = 0; i < columns.size(); ++i) {
    if (!spec.stamps.contains(columns[i].name)) compared_.push_back(i);
  }
  for (const std::string& name : spec.key) {
    const auto column = std::ranges::find(columns, name, &WireColumn::name);
    key_.push_back({static_cast<std::size_t>(column - columns.begin()),
                    column->type.kind == kInteger || column->type.kind == kDate});
  }
  advance(read_);
  advance(held_);
}

void ChangedRows::advance(Side& side) {
  const std::int64_t before = side.row++;
  if (side.batch && side.row < side.batch->num_rows()) {
    check_unrepeated(side, side.views, before);
  } else {
    const Batch previous = side.batch;
    do {
      side.batch = side.input.next();
    } while (side.batch && side.batch->num_rows() == 0);
    side.ended = !side.batch;
    if (side.ended) return;
    side.row = 0;
    side.views = views_of(*side.batch);
    if (previous) check_unrepeated(side, views_of(*previous), before);
  }
  ++side.position;
}

// Fails if the key equals the previous row's. If one of the two were left out as unchanged, no
// later check would see the duplicate.
void ChangedRows::check_unrepeated(const Side& side, const std::vector<ColumnView>& views,
                                   std::int64_t row) {
  for (const KeyColumn& part : key_) {
    if (!side.views[part.index].identical(side.row, views[part.index], row)) return;
  }
  if (has_null_key(side)) return;
  Names names;
  Names values;
  for (const KeyColumn& part : key_) {
    names.push_back(columns_[part.index].name);
    values.push_back(cell_text(views[part.index], columns_[part.index].type, row));
  }
  &side == &read_ ? fail_read_twice(names, values) : fail_held_twice(table_, names, values);
}

bool ChangedRows::has_null_key(const Side& side) const {
  return std::ranges::any_of(
      key_, [&side](const KeyColumn& part) { return side.views[part.index].is_null(side.row); });
}

std::strong_ordering ChangedRows::compare_keys() const {
  if (read_.ended || held_.ended) return read_.ended <=> held_.ended;
  if (has_null_key(held_)) return std::strong_ordering::greater;
  for (const auto& [index, is_number] : key_) {
    const ColumnView& ours = read_.views[index];
    const ColumnView& theirs = held_.views[index];
    const auto order = is_number ? ours.integer(read_.row) <=> theirs.integer(held_.row)
                                 : ours.raw(read_.row) <=> theirs.raw(held_.row);
    if (order != 0) return order;
  }
  return std::strong_ordering::equal;
}

bool ChangedRows::is_unchanged() const {
  return std::ranges::all_of(compared_, [this](std::size_t i) {
    return read_.views[i].identical(read_.row, held_.views[i], held_.row);
  });
}

void ChangedRows::emit_put() {
  for (std::size_t i = 0; i < columns_.size(); ++i)
    output_.column(i).append_from(read_.views[i], read_.row);
  output_.column(columns_.size()).append_boolean(false);
  output_.end_row();
}

void ChangedRows::emit_delete() {
  deletes_null_keys_ = deletes_null_keys_ || has_null_key(held_);
  for (std::size_t i = 0; i < columns_.size(); ++i) {
    const bool is_key = std::ranges::find(key_, i, &KeyColumn::index) != key_.end();
    is_key ? output_.column(i).append_from(held_.views[i], held_.row)
           : output_.column(i).append_null();
  }
  output_.column(columns_.size()).append_boolean(true);
  output_.end_row();
}

bool ChangedRows::is_empty() {
  first_ = compare_on();
  return !first_;
}

Batch ChangedRows::next() { return first_ ? std::exchange(first_, nullptr) : compare_on(); }

Batch ChangedRows::compare_on() {
  while (!read_.ended || !held_.ended) {
    const auto order = compare_keys();
    const bool differs = order != 0 || !is_unchanged();
    if (differs) order > 0 ? emit_delete() : emit_put();
    if (order <= 0) advance(read_);
    if (order >= 0) advance(held_);
    if (differs && output_.full()) break;
  }
  return output_.finish();
}

}  // namespace floodmark
