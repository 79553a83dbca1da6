#include "memory_connector.h"

#include "base/failure_point.h"
#include "data/cells.h"
#include "data/number_text.h"
#include "records/record_source.h"

namespace floodmark {
namespace {

std::size_t position_of(const std::string& column) {
  const Names names = names_of(memory_columns());
  return static_cast<std::size_t>(std::ranges::find(names, column) - names.begin());
}

bool is_in(const CursorRange& range, const Integers& row) {
  const std::optional<std::int64_t>& cursor = row.at(position_of(range.cursor.expression));
  if (!cursor) return range.with_unset;
  if (!range.window) return false;
  const auto& [expression, start, stop] = *range.window;
  return (!start.value ||
          *cursor >= parse_integer(start.value->text()) + (start.included ? 0 : 1)) &&
         (!stop.value || *cursor <= parse_integer(stop.value->text()) - (stop.included ? 0 : 1));
}

class MemorySource : public records::RecordSource, OpenTransactions {
 public:
  MemorySource(const Context& context, SourceInfo info, MemoryTable& table)
      : RecordSource(context, std::move(info)), table_(table) {}

  const Schema& columns() const override { return columns_; }
  Cursor cursor(const std::string& expression) override {
    return {expression, column_named(expression).type, table_.cursor_kind};
  }

  std::optional<Bounds> bounds(const Query& query, const Cursor& cursor) override {
    std::vector<std::int64_t> values;
    for (const Integers& row : matching(query)) {
      if (const auto& value = row.at(position_of(cursor.expression))) values.push_back(*value);
    }
    std::ranges::sort(values);
    values.resize(std::min(std::ssize(values), query.limit.value_or(INT64_MAX)));
    return values.empty() ? std::nullopt : std::optional(Bounds{values.front(), values.back()});
  }

  // As in "(10, 20] or NULL".
  std::string explain(const Query& query) const override {
    if (query.ranges.empty()) return "all";
    const auto& [cursor, window, with_unset] = query.ranges.back();
    Names parts;
    if (window) {
      const auto text = [](const Edge& edge) { return edge.value ? edge.value->text() : ""; };
      parts.push_back((window->start.value && window->start.included ? "[" : "(") +
                      text(window->start) + ", " + text(window->stop) + "]");
    }
    if (with_unset) parts.emplace_back("NULL");
    return join(parts, " or ");
  }

  OpenTransactions* transactions() override { return this; }
  std::vector<OpenTransaction> open_transactions() override { return table_.open_transactions; }
  std::string late_commit_risk(const Cursor& /*cursor*/) override {
    return table_.late_commit_risk;
  }
  std::optional<ServerClock> clock() override { return std::nullopt; }

 private:
  MemoryRows matching(const Query& query) const {
    MemoryRows rows = table_.rows;
    for (const CursorRange& range : query.ranges)
      std::erase_if(rows, [&range](const Integers& row) { return !is_in(range, row); });
    return rows;
  }

  std::unique_ptr<BatchStream> read(const Query& query, const WireSchema& columns) override {
    MemoryRows result;
    for (const Integers& row : matching(query)) {
      if (std::ssize(result) == query.limit) break;
      Integers& cells = result.emplace_back();
      for (const std::string& name : fields_of(query)) cells.push_back(row.at(position_of(name)));
    }
    table_.rows_read += std::ssize(result);
    return stream_of(result, columns);
  }

  MemoryTable& table_;
  Schema columns_ = memory_columns();
};

Integers picked(const Integers& row, const Names& columns) {
  Integers cells;
  for (const std::string& name : columns) cells.push_back(row.at(position_of(name)));
  return cells;
}

// It takes every column, and the strategies of MemoryTable::strategies.
class MemoryLoad : public Load {
 public:
  MemoryLoad(const LoadSpec& spec, MemoryRows& rows)
      : spec_(spec), rows_(rows), layout_{typed(spec.columns)} {}

  const LoadLayout& layout() const override { return layout_; }

  void write(BatchStream& rows, ReadKind kind) override {
    while (const Batch batch = rows.next()) {
      const std::vector<ColumnView> views = views_of(*batch);
      for (std::int64_t row = 0; row < batch->num_rows(); ++row) {
        Integers& cells = read_.emplace_back(Integers{}, kind).first;
        for (const ColumnView& view : views)
          cells.push_back(view.is_null(row) ? std::nullopt : std::optional(view.integer(row)));
      }
    }
  }

  RowCounts apply() override {
    RowCounts counts{.read = std::ssize(read_)};
    if (spec_.start_over || spec_.rule.remove == WriteRule::Remove::kEverything)
      counts.deleted = std::ssize(std::exchange(rows_, {}));
    if (spec_.rule.needs_whole_read()) {
      counts.deleted +=
          static_cast<std::int64_t>(std::erase_if(rows_, [this](const Integers& held) {
            return std::ranges::none_of(read_, [&](const auto& read) {
              return picked(read.first, spec_.key) == picked(held, spec_.key);
            });
          }));
    }
    MemoryRows unpaired = rows_;
    for (const auto& [row, kind] : read_) {
      if (spec_.rule.updates() ? update(row, counts)
                               : kind == ReadKind::kOverlap && pair(row, unpaired))
        continue;
      rows_.push_back(row);
      ++counts.inserted;
    }
    return counts;
  }

 private:
  static auto find(MemoryRows& rows, const Integers& row, const Names& columns) {
    return std::ranges::find(rows, picked(row, columns),
                             [&columns](const Integers& held) { return picked(held, columns); });
  }

  // These two return whether the table has the row.
  bool update(const Integers& row, RowCounts& counts) {
    const auto held = find(rows_, row, spec_.key);
    if (held != rows_.end() && std::exchange(*held, row) != row) ++counts.updated;
    return held != rows_.end();
  }

  bool pair(const Integers& row, MemoryRows& unpaired) const {
    const auto held =
        find(unpaired, row, spec_.identity.empty() ? names_of(spec_.columns) : spec_.identity);
    if (held == unpaired.end()) return false;
    unpaired.erase(held);
    return true;
  }

  LoadSpec spec_;
  MemoryRows& rows_;
  LoadLayout layout_;
  std::vector<std::pair<Integers, ReadKind>> read_;
};

class MemoryDestination : public Destination {
 public:
  MemoryDestination(Context context, TableState state, MemoryTable& table)
      : context_(std::move(context)), state_(std::move(state)), table_(table) {}

  NameRules name_rules() const override { return {}; }

  const TableState& load_state(Access access) override {
    if (access == Access::kWrite) ++table_.locks;
    rows_ = table_.rows;
    if (table_.exists) state_.columns = memory_columns();
    state_.has_rows = !rows_.empty();
    state_.states = table_.states;
    state_.capabilities = capabilities_of({.strategies = table_.strategies}, "it is in memory");
    return state_;
  }

  std::optional<std::string> read_page(const std::string& /*name*/) override {
    return std::nullopt;
  }

  std::unique_ptr<Load> prepare(const LoadSpec& spec) override {
    return std::make_unique<MemoryLoad>(spec, rows_);
  }

  void commit(const StateUpdate& update) override {
    reach(FailurePoint::kBeforeCommit, context_);
    table_.exists = true;
    table_.rows = rows_;
    table_.states = update.states;
    ++table_.commits;
    reach(FailurePoint::kAfterCommit, context_);
  }

 private:
  Context context_;
  TableState state_;
  MemoryTable& table_;
  MemoryRows rows_;  // As the open transaction sees them.
};

}  // namespace

Schema memory_columns() {
  return {{"id", Type::integer(64)}, {"ts", Type::integer(64)}, {"v", Type::integer(64)}};
}

std::unique_ptr<BatchStream> stream_of(const MemoryRows& rows, const WireSchema& columns) {
  struct OneBatch : BatchStream {
    Batch next() override { return std::exchange(batch, nullptr); }
    Batch batch;
  };
  BatchBuilder builder(columns);
  for (const Integers& row : rows) {
    for (std::size_t i = 0; i < row.size(); ++i)
      row[i] ? builder.column(i).append_integer(*row[i]) : builder.column(i).append_null();
    builder.end_row();
  }
  auto stream = std::make_unique<OneBatch>();
  stream->batch = builder.finish();
  return stream;
}

std::unique_ptr<Source> MemoryConnector::open_source(const Relation& relation) {
  table_.on_open();
  return std::make_unique<MemorySource>(
      context(), SourceInfo{location_, relation, table_.key, table_.full_scan}, table_);
}

std::unique_ptr<Destination> MemoryConnector::open_destination(const TableName& name) {
  return std::make_unique<MemoryDestination>(context(), TableState{location_, name}, table_);
}

}  // namespace floodmark
