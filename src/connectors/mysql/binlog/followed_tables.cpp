#include "connectors/mysql/binlog/followed_tables.h"

namespace floodmark::mysql::binlog {
namespace {

using CellState = LogCell::State;

constexpr std::size_t kIdBytes = 6;
// A table gets a new id whenever the server opens it again.
constexpr std::size_t kMostMaps = 10'000;

std::optional<Operation> operation_of(EventType type) {
  using enum EventType;
  if (type == kOldInsert || type == kInsert || type == kCompressedInsert) return Operation::kInsert;
  if (type == kOldDelete || type == kDelete || type == kCompressedDelete) return Operation::kDelete;
  if (type == kOldUpdate || type == kUpdate || type == kCompressedUpdate || type == kPartialUpdate)
    return Operation::kUpdate;
  return std::nullopt;
}

// Keeps what a name has in every character set and letter case.
std::string outline_of(std::string_view name) {
  std::string outline;
  for (const char c : lower(name)) {
    if (is_ascii(c) || !outline.ends_with('\x80')) outline += is_ascii(c) ? c : '\x80';
  }
  return outline;
}

}  // namespace

FollowedTables::FollowedTables(const std::vector<FollowedTable>& tables, bool ignores_case,
                               IsNew is_new)
    : ignores_case_(ignores_case), is_new_(std::move(is_new)) {
  for (const FollowedTable& each : tables) {
    Table& table = tables_.emplace_back(Table{
        each.name,
        {Definition::parse(each.place.definition), Definition::parse(each.definition), each.key}});
    const auto& columns = table.alterations.current().columns;
    for (const std::string& name : each.key)
      table.key.push_back(std::ranges::find(columns, name, &DeclaredColumn::name) -
                          columns.begin());
  }
}

// A statement is in its client's character set.
FollowedTables::Match FollowedTables::match(const TableName& name, const TableName& table,
                                            bool is_utf8) const {
  const auto compare = [&](const std::string& a, const std::string& b) {
    if (ignores_case_ ? equal_ignoring_case(a, b) : a == b) return Match::kYes;
    if (is_ascii(a) || is_ascii(b)) return Match::kNo;
    return !is_utf8 || (ignores_case_ && outline_of(a) == outline_of(b)) ? Match::kPerhaps
                                                                         : Match::kNo;
  };
  return std::min(compare(name.schema, table.schema),
                  name.name.empty() ? Match::kYes : compare(name.name, table.name));
}

void FollowedTables::lose(std::size_t table, const std::string& reason, ChangeSink& sink) {
  has_alarm_ = true;
  sink.lose(table, reason);
}

void FollowedTables::lose_all(const std::string& reason, ChangeSink& sink) {
  for (std::size_t table = 0; table < tables_.size(); ++table) {
    if (is_new_(table)) lose(table, reason, sink);
  }
}

void FollowedTables::lose_changed(const std::string& reason, ChangeSink& sink) {
  for (const std::size_t table : changed_) lose(table, reason, sink);
}

void FollowedTables::read_statement(const LoggedStatement& statement, ChangeSink& sink) {
  if (statement.kind == LoggedStatement::Kind::kWrite)
    return lose_all("a session has logged a statement instead of its rows (binlog_format)", sink);
  if (statement.altered.empty() && statement.replaced.empty()) return;
  for (std::size_t table = 0; table < tables_.size(); ++table) {
    const auto match_in = [&](const std::vector<TableName>& names) {
      Match best = Match::kNo;
      for (const TableName& name : names)
        best = std::max(best, match(name, tables_[table].name, statement.is_utf8));
      return best;
    };
    const Match altered = match_in(statement.altered);
    const bool is_replaced =
        altered == Match::kPerhaps || match_in(statement.replaced) != Match::kNo;
    if ((altered == Match::kNo && !is_replaced) || !is_new_(table)) continue;
    has_alarm_ = true;
    maps_.clear();
    Alterations& alterations = tables_[table].alterations;
    if (is_replaced) {
      lose(table, "it was dropped, renamed or replaced", sink);
    } else if (statement.kind == LoggedStatement::Kind::kTruncate) {
      alterations.note_truncation();
      sink.change(table, Operation::kTruncate, {}, {});
    } else if (const std::string gap = alterations.apply(Words(statement.clauses)); !gap.empty()) {
      lose(table, gap, sink);
    }
  }
}

void FollowedTables::read_map(const Event& event) {
  ByteReader reader(event.body);
  Mapped& mapped = maps_[reader.number(kIdBytes)];
  if (mapped.event == event.body) return;
  reader.take(2);
  const TableMap map = TableMap::parse(reader);
  mapped = {std::string(event.body)};
  for (std::size_t table = 0; table < tables_.size(); ++table) {
    if (match(map.table, tables_[table].name, true) == Match::kYes && !map.table.name.empty())
      mapped.layouts.emplace_back(table, RowLayout::of(map, tables_[table].alterations));
  }
}

bool FollowedTables::read_rows(const Event& event, ChangeSink& sink) {
  constexpr std::uint64_t kEndsStatement = 1;
  if (event.type == EventType::kTableMap) {
    read_map(event);
    return true;
  }
  const auto operation = operation_of(event.type);
  if (!operation) return false;
  ByteReader reader(event.body);
  const auto mapped = maps_.find(reader.number(kIdBytes));
  const std::uint64_t flags = reader.number(2);
  if (event.type >= EventType::kInsert && event.type <= EventType::kPartialUpdate)
    reader.take(reader.number(2) - 2);
  const bool is_mariadbs =
      event.type < EventType::kInsert || event.type >= EventType::kCompressedInsert;
  Rows rows{*operation, !is_mariadbs, event.type == EventType::kPartialUpdate, reader.packed()};
  rows.sent = reader.take(rows.columns / 8 + (rows.columns % 8 > 0 ? 1 : 0));
  if (*operation == Operation::kUpdate) rows.sent_after = reader.take(rows.sent.size());
  rows.images = reader.rest();
  if (mapped == maps_.end()) {
    if (!rows.images.empty())
      lose_all("the log has rows of a table that it has not described", sink);
    return true;
  }
  std::string unpacked;
  if (event.type >= EventType::kCompressedInsert && !mapped->second.layouts.empty())
    rows.images = unpacked = inflated(rows.images);
  for (const auto& [table, layout] : mapped->second.layouts) {
    if (!is_new_(table)) continue;
    changed_.insert(table);
    const std::string gap = layout && layout->logged_columns() == rows.columns
                                ? give_rows(rows, table, *layout, sink)
                                : "the log has rows with other columns than it should have";
    if (!gap.empty()) lose(table, gap, sink);
  }
  if ((flags & kEndsStatement) != 0 && maps_.size() > kMostMaps) maps_.clear();
  return true;
}

// Returns why the rows cannot be applied, or "".
std::string FollowedTables::give_rows(const Rows& rows, std::size_t table, const RowLayout& layout,
                                      ChangeSink& sink) {
  const Operation operation = rows.operation;
  before_.clear();
  after_.clear();
  ByteReader reader(rows.images);
  // An insert of nothing but defaults may have no bytes at all.
  do {
    const std::size_t left = reader.rest().size();
    if (operation != Operation::kInsert) layout.read(reader, rows.sent, before_, before_buffers_);
    if (rows.may_have_differences && reader.packed() != 0)
      return "a session has logged only a part of a JSON value (binlog_row_value_options)";
    if (operation != Operation::kDelete)
      layout.read(reader, operation == Operation::kInsert ? rows.sent : rows.sent_after, after_,
                  after_buffers_);
    if (reader.rest().size() == left || !complete(rows, tables_[table].key))
      return "a session has logged only a part of a row (binlog_row_image)";
    sink.change(table, operation, before_, after_);
  } while (!reader.rest().empty());
  return "";
}

// Takes unsent values from the old row, if that has them. Returns whether the change is usable.
bool FollowedTables::complete(const Rows& rows, const std::vector<std::size_t>& key) {
  for (std::size_t i = 0; i < after_.size(); ++i) {
    if (after_[i].state != CellState::kUnsent) continue;
    if (rows.operation == Operation::kInsert || !rows.lacks_only_unchanged) return false;
    after_[i] = before_[i];
  }
  if (key.empty()) return std::ranges::count(before_, CellState::kUnsent, &LogCell::state) == 0;
  return std::ranges::all_of(key, [this](std::size_t i) {
    return (before_.empty() || before_.at(i).state == CellState::kValue) &&
           (after_.empty() || after_.at(i).state == CellState::kValue);
  });
}

}  // namespace floodmark::mysql::binlog
