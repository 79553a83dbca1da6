#include "plan/job/trial_read.h"

#include "contract/distinct_reads.h"
#include "data/cell_text.h"
#include "data/number_text.h"
#include "transform/cast.h"

namespace floodmark {
namespace {

std::size_t hash_of_cell(const ColumnView& column, const Type& type, std::int64_t row) {
  if (column.is_null(row)) return 0;
  if (type.kind == kBoolean) return column.boolean(row) ? 1 : 2;
  if (type.is_nested()) return std::hash<std::string>()(cell_text(column, type, row));
  // An unlimited decimal keeps its places, although 1.10 equals 1.1.
  const bool is_spelt = type.kind == kDecimal && has_text_layout(type);
  const auto number = is_spelt ? Decimal::try_parse(column.bytes(row)) : std::nullopt;
  return std::hash<std::string_view>()(number ? number->text() : column.raw(row));
}

}  // namespace

void TrialRead::each_batch(const std::vector<TrialColumn>& columns,
                           const std::function<bool(const arrow::RecordBatch&)>& visit) const {
  Names items;
  WireSchema wire;
  for (const TrialColumn& column : columns) {
    items.push_back(column.item);
    wire.push_back(column.wire);
  }
  const auto snapshot = source_.begin(completeness_);
  bool goes_on = true;
  for (Query query : queries_) {
    if (!goes_on) break;
    query.columns = items;
    const auto rows =
        read_distinct(query, wire, std::bind_front(&ReadSnapshot::read, snapshot.get()));
    while (const Batch batch = goes_on || !snapshot->can_stop_early() ? rows->next() : nullptr) {
      context_.cancel.throw_if_cancelled();
      goes_on = goes_on && visit(*batch);
    }
  }
  snapshot->end();
}

void TrialRead::test(std::vector<TrialColumn>& columns) const {
  if (columns.empty()) return;
  each_batch(columns, [&columns](const arrow::RecordBatch& batch) {
    for (int i = 0; TrialColumn& column : columns) {
      column.is_accepted = column.is_accepted && column.accepts(batch.column_data(i));
      ++i;
    }
    return std::ranges::any_of(columns, &TrialColumn::is_accepted);
  });
}

TrialRead::Counts TrialRead::count(const std::vector<TrialColumn>& columns,
                                   const std::vector<Type>& types) const {
  constexpr std::size_t kOddMultiplier = 0x9E37'79B9'7F4A'7C15;
  std::vector<std::size_t> hashes;
  each_batch(columns, [&](const arrow::RecordBatch& batch) {
    const std::size_t first = hashes.size();
    hashes.resize(first + batch.num_rows());
    for (std::size_t i = 0; i < columns.size(); ++i) {
      const WireColumn& wire = columns[i].wire;
      const auto values = cast(batch.column_data(static_cast<int>(i)), wire.carried_type(),
                               {wire.name, types[i]}, static_cast<std::int64_t>(first));
      const ColumnView view(*values);
      for (std::int64_t row = 0; row < values->length; ++row) {
        std::size_t& hash = hashes[first + row];
        hash = hash * kOddMultiplier + hash_of_cell(view, types[i], row);
      }
    }
    return true;
  });
  std::ranges::sort(hashes);
  return {hashes.size(), hashes.size() - std::ranges::unique(hashes).size()};
}

}  // namespace floodmark
