#include "plan/tables/table_list.h"

#include <set>

#include "base/failure.h"
#include "connectors/registry.h"
#include "plan/tables/table_family.h"
#include "plan/tables/table_pattern.h"

namespace floodmark {
namespace {

struct Chosen {
  NamedRequest named;
  const ListedTable* listed = nullptr;
  bool by_pattern = false;
};

bool is_pattern(const std::string& source_table, Connector& source) {
  return source.catalog() != nullptr && TablePattern::is_in(source_table);
}

std::string or_every_table(const std::string& source_table, const std::string& uri,
                           const Connector& source) {
  return source_table.empty() && source.traits().reads_log ? every_table_at(uri) : source_table;
}

bool hides_columns(const Transfer& transfer) {
  return !transfer.mask.empty() || !transfer.sql_exclude_columns.empty() ||
         !transfer.select.empty();
}

// In --only and --exclude, a name without a schema matches that table in any schema.
bool fits_in_any_schema(const std::string& text, const TableName& table) {
  return TablePattern(text).matches({.name = table, .in_default_schema = true});
}

// Whether they differ by at most one UTF-8 letter added, dropped or changed, or one swap.
bool is_one_letter_off(std::string_view a, std::string_view b) {
  for (; !a.empty() && !b.empty() && a.front() == b.front(); b.remove_prefix(1)) a.remove_prefix(1);
  for (; !a.empty() && !b.empty() && a.back() == b.back(); b.remove_suffix(1)) a.remove_suffix(1);
  return (utf8_length(a) <= 1 && utf8_length(b) <= 1) ||
         (a.size() == 2 && b.size() == 2 && a[0] == b[1] && a[1] == b[0]);
}

// Whether `typed` may be a typo for the table. For a pattern, only a wrong letter case counts.
bool may_mean(const std::string& typed, const TableName& table) {
  const TableName folded{lower(table.schema), lower(table.name)};
  if (TablePattern::is_in(typed)) return fits_in_any_schema(lower(typed), folded);
  const std::string meant = lower(to_string(TableName::parse(typed)));
  return is_one_letter_off(meant, folded.name) || is_one_letter_off(meant, to_string(folded)) ||
         is_one_letter_off(meant, "main." + folded.name);
}

class Lister {
 public:
  Lister(const TablesRequest& request, Connector& source, Connector& destination)
      : request_(request),
        source_(source),
        destination_(destination),
        catalog_(source.catalog() != nullptr ? catalog_of(source) : std::vector<ListedTable>{}) {
    for (const IngestRequest& entry : request.tables) {
      if (!is_pattern(entry.source_table, source)) named_or_excluded_.insert(find(entry));
    }
    for (const ListedTable& table : catalog_) {
      if (is_excluded(table)) named_or_excluded_.insert(&table);
    }
  }

  std::vector<NamedRequest> list() {
    for (const IngestRequest& entry : request_.tables)
      is_pattern(entry.source_table, source_) ? add_matches(entry) : add(entry, find(entry));
    for (const std::string& only : request_.only) check_picks_some(only);
    for (const std::string& excluded : request_.exclude) check_is_not_mistyped(excluded);
    settle_chosen_families();
    std::vector<NamedRequest> picked;
    for (const Chosen& table : chosen_) {
      if (is_picked(table)) picked.push_back(table.named);
    }
    if (picked.empty()) refuse("there is no table to load.");
    return picked;
  }

 private:
  bool has_catalog() const { return source_.catalog() != nullptr; }

  bool is_excluded(const ListedTable& table) const {
    return std::ranges::any_of(request_.exclude, [&table](const std::string& text) {
      return fits_in_any_schema(text, table.name);
    });
  }

  bool is_picked(const Chosen& table) const {
    const auto means_it = [&](const std::string& text) { return picks(text, table); };
    return (request_.only.empty() || std::ranges::any_of(request_.only, means_it)) &&
           std::ranges::none_of(request_.exclude, means_it);
  }

  void check_is_not_mistyped(const std::string& excluded) {
    if (catalog_.empty() ||
        std::ranges::any_of(
            catalog_,
            [&](const ListedTable& table) { return fits_in_any_schema(excluded, table.name); }) ||
        std::ranges::any_of(chosen_, [&](const Chosen& table) { return picks(excluded, table); }))
      return;
    for (const ListedTable& table : catalog_) {
      if (!may_mean(excluded, table.name) || is_excluded(table)) continue;
      for (Chosen& chosen : chosen_) {
        const bool brings_it =
            chosen.listed != nullptr &&
            (chosen.listed == &table || std::ranges::count(table.parents, chosen.listed->name) > 0);
        if (brings_it)
          chosen.named.refusal = Error(
              ErrorKind::kRefused,
              fmt::format(
                  "the exclusion {} matches no table, and may mean {}. Correct it, or remove it.",
                  excluded, to_string(table.name)));
      }
    }
    source_.context().warn(
        fmt::format("the exclusion {} matches none of the source's tables.", excluded));
  }

  void settle_chosen_families() {
    std::vector<FamilyMember> members;
    for (Chosen& table : chosen_) {
      if (table.listed != nullptr)
        members.push_back({static_cast<std::size_t>(table.listed - catalog_.data()), &table.named,
                           table.by_pattern});
    }
    std::vector<bool> excluded;
    excluded.reserve(catalog_.size());
    for (const ListedTable& table : catalog_) excluded.push_back(is_excluded(table));
    settle_families(catalog_, excluded, members);
  }

  std::vector<const ListedTable*> matching(const std::string& text) const {
    std::vector<const ListedTable*> found;
    const TablePattern pattern(text);
    for (const ListedTable& table : catalog_) {
      if (pattern.matches(table)) found.push_back(&table);
    }
    return found;
  }

  // Returns null for a query, or for a missing table, which its own check reports later.
  const ListedTable* find(const IngestRequest& entry) const {
    const std::string typed = catalog_.empty() ? "" : source_.table_for(entry.source_table, "");
    if (typed.empty() || typed.starts_with("query:")) return nullptr;
    auto found = matching(TablePattern::literal(TableName::parse(typed)));
    if (!found.empty()) return found[0];
    // The source may ignore letter case, or look in several schemas.
    try {
      found = matching(TablePattern::literal(
          source_.open_source(Relation::parse(typed))->info().relation.table));
    } catch (const Error& error) {
      if (error.kind() == ErrorKind::kCancelled) throw;
      if (hides_columns(entry) &&
          std::ranges::any_of(request_.tables, [this](const IngestRequest& other) {
            return is_pattern(other.source_table, source_);
          }))
        refuse(
            "{} A pattern might load the table that is meant without its masks, so nothing is "
            "loaded.",
            error.what());
    }
    return found.empty() ? nullptr : found[0];
  }

  void add_matches(const IngestRequest& entry) {
    std::vector<const ListedTable*> found = matching(entry.source_table);
    std::erase_if(
        found, [](const ListedTable* table) { return table->kind != ListedTable::Kind::kTable; });
    if (found.empty()) {
      throw NoTableMatches(
          fmt::format("{} matches no table. Patterns leave out views and partitions; floodmark "
                      "discover lists what there is.",
                      entry.source_table));
    }
    std::size_t shadowed = 0;
    for (const ListedTable* table : found) {
      if (named_or_excluded_.contains(table)) continue;
      const auto [taken, is_new] = first_patterns_.emplace(table, &entry);
      IngestRequest own = entry;
      own.source_table = TablePattern::literal(table->name);
      const IngestRequest& first = *taken->second;
      if (is_new) {
        add(own, table);
        chosen_.back().by_pattern = true;
      } else if (++shadowed == found.size() ||
                 (hides_columns(entry) && (first.mask != entry.mask ||
                                           first.sql_exclude_columns != entry.sql_exclude_columns ||
                                           first.select != entry.select))) {
        refuse("the settings of {0} would miss {1}, which {2} matches first. Put {0} before it.",
               entry.source_table, own.source_table, first.source_table);
      }
    }
  }

  void add(IngestRequest entry, const ListedTable* listed) {
    entry.source_uri = request_.source_uri;
    entry.dest_uri = request_.dest_uri;
    entry.dry_run = request_.dry_run;
    const std::string default_name = source_.default_dest_table(entry.source_table);
    const bool is_named_after_source =
        entry.dest_table.empty() || TablePattern::is_in(entry.dest_table);
    if (TablePattern::is_in(entry.dest_table)) {
      entry.dest_table =
          default_name.empty()
              ? ""
              : filled(entry.dest_table,
                       listed != nullptr ? listed->copy_name() : TableName::parse(default_name));
    }
    // A file destination gets a folder for each table.
    if (entry.dest_table.empty() && destination_.catalog() == nullptr)
      entry.dest_table = default_name;
    const bool by_source = !entry.source_table.empty() && !default_name.empty();
    chosen_.push_back({{by_source ? entry.source_table
                                  : (entry.dest_table.empty() ? "a query" : entry.dest_table),
                        entry},
                       listed});
    if (listed != nullptr) chosen_.back().named.listed = listed->name;
    // A slash in a table's name would let the source choose where files are written.
    if (listed != nullptr && destination_.catalog() == nullptr &&
        contains(to_string(listed->name), "/") && is_named_after_source)
      chosen_.back().named.refusal = Error(
          ErrorKind::kRefused,
          fmt::format("the name {} cannot be a folder's. Give the table a dest-table of its own.",
                      entry.source_table));
  }

  std::string filled(const std::string& pattern, const TableName& table) const {
    if (destination_.catalog() == nullptr && contains(pattern, "/"))
      return replace_all(pattern, "*", table.name);
    return TablePattern::literal(TablePattern(pattern).filled_with(table));
  }

  bool picks(const std::string& text, const Chosen& table) const {
    if (text == table.named.name) return true;
    if (table.listed != nullptr) return fits_in_any_schema(text, table.listed->name);
    // A table that is not in the catalog is matched by its given name or its destination's.
    const auto fits = [&text](const std::string& name) {
      return !name.empty() && !contains(name + text, "/") &&
             fits_in_any_schema(text, TableName::parse(name));
    };
    const std::string& source_table = table.named.request.source_table;
    const bool is_table = has_catalog() && !contains(source_table, ":");
    return (is_table && fits(source_table)) || fits(table.named.request.dest_table);
  }

  void check_picks_some(const std::string& only) const {
    Names names;
    for (const Chosen& table : chosen_) {
      if (picks(only, table)) return;
      names.push_back(table.listed != nullptr && !contains(only, ".") ? table.listed->name.name
                                                                      : table.named.name);
    }
    refuse("--only {} matches none of the tables.{}", only, suggestion(only, names));
  }

  const TablesRequest& request_;
  Connector& source_;
  Connector& destination_;
  std::vector<ListedTable> catalog_;
  std::set<const ListedTable*> named_or_excluded_;  // Patterns skip these.
  std::map<const ListedTable*, const IngestRequest*> first_patterns_;
  std::vector<Chosen> chosen_;
};

}  // namespace

std::vector<NamedRequest> list_requests(TablesRequest request, Connector& source,
                                        Connector& destination) {
  for (IngestRequest& entry : request.tables)
    entry.source_table = or_every_table(entry.source_table, request.source_uri, source);
  return Lister(request, source, destination).list();
}

bool has_pattern(const Transfer& transfer, Connector& source) {
  return is_pattern(or_every_table(transfer.source_table, transfer.source_uri, source), source) ||
         TablePattern::is_in(transfer.dest_table);
}

void check_is_one_table(const Transfer& transfer, Connector& source) {
  if (has_pattern(transfer, source))
    refuse(
        "this call takes one table, and a * makes a pattern. Load the tables one by one or with "
        "the command, or put double quotes around the name.");
}

}  // namespace floodmark
