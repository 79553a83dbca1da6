#include "connectors/mysql/capture/recent_commits.h"

#include <ranges>

#include "data/cells.h"

namespace floodmark::mysql {
namespace {

// A snapshot that is taken while a larger transaction commits is taken again.
constexpr std::size_t kMostChanges = 4'000;
constexpr std::size_t kMostBytes = std::size_t{4} << 20;
constexpr std::size_t kKeysPerQuery = 200;

// A float has no exact literal.
Names lookup_key(const LoggedTable& table) {
  const auto is_exact = [&table](const std::string& name) {
    return find_column(table.columns, name)->type.kind != kFloat;
  };
  const auto found = std::ranges::find_if(
      table.unique, [&](const Names& key) { return std::ranges::all_of(key, is_exact); });
  return found != table.unique.end() ? *found : Names{};
}

std::string row_text(std::size_t table, const std::vector<ColumnView>& views, std::int64_t row) {
  std::string text = std::to_string(table);
  for (const ColumnView& view : views)
    text +=
        view.is_null(row) ? ";" : fmt::format(";{}:{}", view.bytes(row).size(), view.bytes(row));
  return text;
}

// `text` is the cell as a SELECT gives it.
std::string key_literal(const binlog::DeclaredColumn& column, const Type& found,
                        std::string_view cell, std::string_view text, const Dialect& dialect) {
  const binlog::Family family = binlog::DeclaredType::parse(column.type).family();
  if (family == binlog::Family::kOneLabel || family == binlog::Family::kLabels)
    return std::to_string(binlog::number_in(cell));
  if (!column.charset.empty() && !column.type.starts_with("inet") && column.type != "uuid")
    return fmt::format("_{} X'{}'", column.charset, to_hex(cell));
  if (found.kind == kBinary) return fmt::format("X'{}'", to_hex(text));
  if (found.kind == kTimestampTz) text = text.substr(0, text.rfind('+'));
  return found.is_number() ? std::string(text) : dialect.text_literal(text);
}

}  // namespace

RecentCommits::RecentCommits(const std::vector<LoggedTable>& tables,
                             const binlog::Transactions& log, CellDecoders& decoders)
    : tables_(tables), log_(log), decoders_(decoders) {}

void RecentCommits::begin(const LoggedCommit& commit) {
  commits_.push_back({commit.position, log_.progress()});
}

void RecentCommits::lose(std::size_t /*table*/, const std::string& /*reason*/) {
  if (!commits_.empty()) commits_.back().is_opaque = true;
}

void RecentCommits::change(std::size_t table, Operation operation, LogRow before, LogRow after) {
  if (operation == Operation::kTruncate) return lose(table, "");
  if (commits_.back().is_opaque) return;
  if (lookup_key(tables_[table]).empty()) {
    commits_.back().is_blind = true;
    return;
  }
  if (!before.empty()) add(table, false, before);
  if (!after.empty()) add(table, true, after);
}

void RecentCommits::add(std::size_t table, bool is_after, LogRow row) {
  Commit& commit = commits_.back();
  Change& change = commit.changes.emplace_back(Change{table, is_after});
  for (const auto& [state, bytes] : row) {
    change.states.push_back(state);
    change.values.emplace_back(bytes);
    commit.bytes += bytes.size();
    commit.is_opaque = commit.is_opaque || state == LogCell::State::kUnsent;
  }
  commit.is_opaque =
      commit.is_opaque || commit.changes.size() > kMostChanges || commit.bytes > kMostBytes;
  if (commit.is_opaque) commit.changes = {};
}

// Adds the steps of the table's rows, and those of its rows that the snapshot has.
void RecentCommits::look_up(std::size_t table, SqlReader& snapshot, std::vector<Step>& steps,
                            std::set<std::string>& seen) {
  const LoggedTable& logged = tables_[table];
  const Dialect& dialect = snapshot.dialect();
  const auto definition = binlog::Definition::parse(logged.definition);
  WireSchema texts;
  std::vector<std::size_t> all;
  for (const auto& [name, type] : logged.columns) {
    all.push_back(texts.size());
    texts.push_back({name, type, type.kind == kBinary ? Transport::kTyped : Transport::kText});
  }
  const auto decoder = decoders_.make(logged, all, texts);
  std::set<std::string> conditions;
  for (std::size_t commit = 0; commit < commits_.size(); ++commit) {
    for (const Change& change : commits_[commit].changes) {
      if (change.table != table) continue;
      std::vector<LogCell> cells;
      cells.reserve(all.size());
      for (const std::size_t i : all) cells.push_back({change.states[i], change.values[i]});
      decoder->add(cells);
      const Batch batch = decoder->finish();
      const std::vector<ColumnView> views = views_of(*batch);
      steps.push_back({commit, row_text(table, views, 0), change.is_after});
      Names terms;
      for (const std::string& name : lookup_key(logged)) {
        const std::size_t i = find_column(logged.columns, name) - logged.columns.data();
        terms.push_back(dialect.quote(name) + " = " +
                        key_literal(definition.columns[i], logged.columns[i].type, cells[i].bytes,
                                    views[i].bytes(0), dialect));
      }
      conditions.insert(join(terms, " AND "));
    }
  }
  while (!conditions.empty()) {
    Names some;
    while (!conditions.empty() && some.size() < kKeysPerQuery)
      some.push_back(conditions.extract(conditions.begin()).value());
    const auto rows = snapshot.read(
        fmt::format("SELECT {} FROM {} WHERE {}", dialect.quote_all(names_of(logged.columns)),
                    dialect.table(logged.name), join(some, " OR ")),
        texts);
    while (const Batch batch = rows->next()) {
      const std::vector<ColumnView> views = views_of(*batch);
      for (std::int64_t row = 0; row < batch->num_rows(); ++row)
        seen.insert(row_text(table, views, row));
    }
  }
}

std::optional<std::vector<std::size_t>> RecentCommits::fitting_counts(SqlReader& snapshot) {
  if (std::ranges::any_of(commits_, &Commit::is_opaque)) return std::nullopt;
  std::set<std::size_t> changed;
  for (const Commit& commit : commits_) {
    for (const Change& change : commit.changes) changed.insert(change.table);
  }
  std::vector<Step> steps;
  std::set<std::string> seen;
  for (const std::size_t table : changed) look_up(table, snapshot, steps, seen);
  std::ranges::stable_sort(steps, {}, &Step::commit);

  std::set<std::string_view> wrong;
  const auto set = [&](const std::string& row, bool is_present) {
    is_present == seen.contains(row) ? void(wrong.erase(row)) : void(wrong.insert(row));
  };
  // Before its first step, a row was the other way.
  for (const Step& step : steps | std::views::reverse) set(step.row, !step.is_present);
  std::vector<std::size_t> counts;
  auto step = steps.begin();
  for (std::size_t count = 0; count <= commits_.size(); ++count) {
    for (; step != steps.end() && step->commit < count; ++step) set(step->row, step->is_present);
    if (wrong.empty()) counts.push_back(count);
  }
  return counts;
}

}  // namespace floodmark::mysql
