#include "run/rejected_rows.h"

#include <nlohmann/json.hpp>

#include "base/digest.h"
#include "base/redaction.h"
#include "data/cell_text.h"
#include "transform/cast.h"

namespace floodmark {
namespace {

constexpr std::size_t kMostRejectedBytes = std::size_t{256} << 20;

std::vector<std::size_t> key_positions(const Job& job) {
  std::vector<std::size_t> positions;
  for (const std::string& name : job.spec.key)
    positions.push_back(column_position(names_of(job.selection.offered), name, "the key"));
  return positions;
}

WireSchema picked(const WireSchema& columns, const std::vector<std::size_t>& positions) {
  WireSchema some;
  for (const std::size_t i : positions) some.push_back(columns[i]);
  return some;
}

std::optional<std::string> shown_text(const arrow::ArrayData& value, const Type& type) {
  const ColumnView view(value);
  return view.is_null(0) ? std::nullopt : std::optional(printable_text(view, type, 0));
}

// The text is valid UTF-8 with no NUL, whatever the values are.
std::string storable(const nlohmann::ordered_json& json) {
  return json.dump(-1, ' ', false, nlohmann::ordered_json::error_handler_t::replace);
}

}  // namespace

RejectedRows::RejectedRows(const Job& job, const Plan& plan, Load& load, std::int64_t earlier)
    : job_(job),
      plan_(plan),
      load_(load),
      room_(job.request.reject_limit - earlier),
      key_(key_positions(job)),
      key_columns_(picked(load.layout().columns, key_)),
      keys_(key_columns_) {}

RejectedRows::Cell RejectedRows::cell_of(std::size_t i, const WireSchema& columns,
                                         const arrow::RecordBatch& row,
                                         const BadRow::Cells& unread) const {
  const ColumnRoute& route = plan_.routes[i];
  const WireColumn& written = load_.layout().columns[i];
  const auto given = std::ranges::find(columns, route.source.name, &WireColumn::name);
  if (given == columns.end() || written.transport != Transport::kTyped) return {};
  if (const auto text = unread.find(given->name); text != unread.end())
    return route.mask || route.field ? Cell{} : Cell{nullptr, true, text->second};
  const auto read = row.column_data(static_cast<int>(given - columns.begin()));
  try {
    Converter converter;
    converter.begin_batch(0);
    auto value = converter.convert(
        cast(read, given->carried_type(), {given->name, route.read_as(written).carried_type()}, 0),
        route, written);
    if (route.mask && !route.mask->is_stable()) return {};
    return {value, true, shown_text(*value, written.type)};
  } catch (const Error&) {
    if (route.mask || route.field) return {};
    return {nullptr, true, shown_text(*read, given->carried_type())};
  }
}

// A key that cannot be loaded is in no row of the table.
void RejectedRows::keep_key(const std::vector<Cell>& cells) {
  arrow::ArrayDataVector values;
  for (const std::size_t i : key_) {
    if (!cells[i].loadable || !cells[i].text) return;
    values.push_back(cells[i].loadable);
  }
  if (values.empty()) return;
  try {
    load_.rejecting()->row_check(key_columns_)(
        *arrow::RecordBatch::Make(layout_of(key_columns_), 1, values), 0);
  } catch (const BadRow&) {
    return;
  }
  for (std::size_t part = 0; part < values.size(); ++part)
    keys_.column(part).append_from(ColumnView(*values[part]), 0);
  keys_.end_row();
}

void RejectedRows::take(const WireSchema& columns, const Batch& row, const BadRow& cause) {
  // The next attempt measures the values, and may find a type that holds this one.
  if (plan_.may_have_caused(cause) && !job_.request.findings->must_measure) throw BadRow(cause);
  const Schema& offered = job_.selection.offered;
  Reject reject{.column = cause.column(), .reason = cause.cause().what()};
  if (hides_values(job_.request)) reject.reason = without_values(reject.reason);
  std::vector<Cell> cells;
  auto values = nlohmann::ordered_json::object();
  auto key = nlohmann::ordered_json::object();
  for (std::size_t i = 0; i < offered.size(); ++i) {
    const Cell& cell = cells.emplace_back(cell_of(i, columns, *row, cause.cells()));
    const std::string& name = offered[i].name;
    if (plan_.routes[i].name() == cause.column() && find_column(offered, cause.column()) == nullptr)
      reject.column = name;
    if (!cell.is_known) continue;
    values[name] = cell.text ? nlohmann::ordered_json(*cell.text) : nullptr;
    if (contains(job_.spec.key, name)) key[name] = values[name];
  }
  reject.row = storable(values);
  if (!key.empty()) reject.key = storable(key);

  const std::scoped_lock lock(mutex_);
  bytes_ += reject.row.size();
  if (std::cmp_greater_equal(rejects_.size(), room_) || bytes_ > kMostRejectedBytes) {
    fail(ErrorKind::kData,
         "more rows cannot be loaded than {}, so this commit changed nothing. The last has, in "
         "column \"{}\": {}. Fix the values, or {}.",
         bytes_ > kMostRejectedBytes
             ? "fit in the 256 MB that a run keeps"
             : fmt::format("--max-rejects {} allows", job_.request.reject_limit),
         reject.column, reject.reason,
         bytes_ > kMostRejectedBytes ? "load in steps" : "raise the limit");
  }
  const std::string digest = digest_of(fmt::format("{}\n{}\n{}\n{}", to_string(job_.request.table),
                                                   reject.column, reject.reason, reject.row),
                                       kDigestDigits);
  reject.id = digest_of(fmt::format("{} {}", digest, copies_[digest]++), kDigestDigits);
  rejects_.push_back(std::move(reject));
  keep_key(cells);
}

std::int64_t RejectedRows::hand_over() {
  load_.rejecting()->reject(rejects_, keys_.finish());
  return std::ssize(rejects_);
}

}  // namespace floodmark
