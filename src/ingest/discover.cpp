#include "floodmark/discover.h"

#include <set>

#include "connectors/registry.h"
#include "core/failure.h"
#include "core/unreachable.h"
#include "ingest/table_pattern.h"
#include "transform/naming.h"

namespace floodmark {
namespace {

constexpr std::size_t kLongestName = 63;
constexpr std::size_t kMostCursors = 3;

enum class Likeness : std::uint8_t { kUpdateTime, kCreationTime, kCounter, kOtherTime, kNone };

Likeness likeness_of(const Column& column, const Names& key) {
  const Names words = split(snake_case(column.name), '_');
  const auto says = [&words](const Names& stems) {
    return std::ranges::any_of(words, [&stems](const std::string& word) {
      return std::ranges::any_of(stems,
                                 [&word](const std::string& stem) { return contains(word, stem); });
    });
  };
  const TypeKind kind = column.type.kind;
  const bool is_time = column.type.is_timestamp() || kind == TypeKind::kDate ||
                       (column.type.loose && (words.back() == "at" || says({"time", "date"})) &&
                        words.back() != "by");
  if (is_time && says({"update", "modif", "change", "edit", "mtime"})) return Likeness::kUpdateTime;
  if (is_time && says({"creat", "insert", "added", "logged"})) return Likeness::kCreationTime;
  if (kind == TypeKind::kInteger && key == Names{column.name}) return Likeness::kCounter;
  return column.type.is_timestamp() ? Likeness::kOtherTime : Likeness::kNone;
}

std::vector<LikelyCursor> likely_cursors(const Source& source,
                                         const std::optional<Names>& indexed) {
  std::multimap<Likeness, std::string> ranked;
  for (const Column& column : source.columns())
    ranked.emplace(likeness_of(column, source.key()), column.name);
  std::vector<LikelyCursor> cursors;
  for (const auto& [likeness, name] : ranked) {
    if (likeness == Likeness::kNone || cursors.size() == kMostCursors) break;
    cursors.push_back({name, indexed ? std::optional(contains(*indexed, name)) : std::nullopt,
                       likeness == Likeness::kUpdateTime});
  }
  return cursors;
}

// Gives out names that differ in more than letter case, and that are not floodmark's own.
class DistinctNames {
 public:
  // So that no other is given this one in place of its own.
  void reserve(const TableName& name) { reserved_.insert(folded(name)); }

  TableName take(const TableName& wanted) {
    const std::string stem =
        wanted.name.substr(lower(wanted.name).starts_with("_floodmark_") ? 1 : 0);
    TableName name{wanted.schema, std::string(utf8_prefix(stem, kLongestName))};
    for (int i = 2; (name != wanted && reserved_.contains(folded(name))) ||
                    !taken_.insert(folded(name)).second;
         ++i)
      name.name = fmt::format("{}_{}", utf8_prefix(stem, kLongestName - 4), i);
    return name;
  }

 private:
  static std::string folded(const TableName& name) { return lower(to_string(name)); }

  std::set<std::string> reserved_;
  std::set<std::string> taken_;
};

Names renaming_list(const Source& source) {
  DistinctNames distinct;
  for (const Column& column : source.columns()) distinct.reserve({"", column.name});
  Names items;
  bool renames = false;
  for (const Column& column : source.columns()) {
    const std::string name = distinct.take({"", column.name}).name;
    items.push_back(source.quoted(column.name) +
                    (name == column.name ? "" : " AS " + source.quoted(name)));
    renames = renames || name != column.name;
  }
  return renames ? items : Names{};
}

void examine(Connector& connector, DiscoveredTable& table) {
  try {
    const auto source = connector.open_source(Relation::parse(connector.table_for(table.name, "")));
    source->schema({});
    const TableFacts facts = source->facts();
    table.rows = facts.rows;
    table.bytes = facts.bytes;
    table.key = source->key();
    table.cursors = likely_cursors(*source, facts.indexed);
    table.select = renaming_list(*source);
    // A cursor would miss deletes, and updates that leave it alone.
    if (!table.key.empty() && source->capabilities().wholeness == Wholeness::kAlways)
      table.strategy = WriteStrategy::kCdc;
  } catch (const Error& error) {
    if (error.kind() == ErrorKind::kCancelled || error.transient() || is_about_connecting(error))
      throw;
    table.problem = error.what();
  }
}

}  // namespace

std::vector<DiscoveredTable> discover(const DiscoverRequest& request, const Context& context) {
  const auto connector = make_connector(request.source_uri, context, "--source-uri");
  connector->reuse_connections();
  const TablePattern wanted(request.source_table);
  const TablePattern destination(request.dest_table);
  if (!TablePattern::is_in(request.dest_table))
    refuse("--dest-table needs a * for each table's name, as in 'raw.*'.");
  std::vector<ListedTable> catalog = catalog_of(*connector);
  std::erase_if(catalog, [&wanted](const ListedTable& table) {
    return table.kind == ListedTable::Kind::kPartition || !wanted.matches(table);
  });
  // A variable in front hides the scheme, and may be set only when the file is run.
  const bool knows_system = !request.dest_uri.empty() && !request.dest_uri.starts_with("${");
  const auto possible = knows_system ? system_of(request.dest_uri).strategies : every_strategy();
  DistinctNames distinct;
  for (const ListedTable& listed : catalog) distinct.reserve(destination.filled_with(listed.name));
  std::vector<DiscoveredTable> tables;
  for (const ListedTable& listed : catalog) {
    DiscoveredTable& table = tables.emplace_back(DiscoveredTable{
        TablePattern::literal(listed.name), listed.kind == ListedTable::Kind::kView});
    examine(*connector, table);
    if (std::ranges::find(possible, table.strategy) == possible.end())
      table.strategy = WriteStrategy::kReplace;
    const TableName usual = destination.filled_with(listed.name);
    if (const TableName name = table.is_view ? usual : distinct.take(usual); name != usual)
      table.dest_table = TablePattern::literal(name);
  }
  return tables;
}

}  // namespace floodmark
