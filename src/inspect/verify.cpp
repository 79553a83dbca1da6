#include "floodmark/verify.h"

#include <random>

#include "base/failure.h"
#include "base/redaction.h"
#include "connectors/registry.h"
#include "contract/distinct_reads.h"
#include "data/prefetch.h"
#include "inspect/hashed_rows.h"
#include "plan/checks/mask_checks.h"
#include "plan/job/request.h"
#include "plan/job/selection.h"
#include "plan/types/released_forms.h"
#include "run/table_results.h"
#include "scratch/row_diff.h"
#include "state/checkpoint.h"

namespace floodmark {
namespace {

using Kind = RowDifference::Kind;

constexpr std::size_t kSampleBytes = 200;

struct Side {
  Query query;
  std::vector<ComparedColumn> columns;
  Completeness completeness = Completeness::kVisibleRows;
};

// Turns RowDiff's rows into the report. Within one key, a surplus row of the source and one of the
// destination make a different row.
class Tally {
 public:
  Tally(VerifyReport& report, Names columns, Names key, std::int64_t samples)
      : report_(report),
        columns_(std::move(columns)),
        key_names_(std::move(key)),
        samples_(samples) {}

  void add(std::string_view key, std::string_view content, std::int64_t surplus) {
    if (key != key_ || key_names_.empty()) end_key();
    key_ = key;
    Surplus& side = surplus > 0 ? source_ : destination_;
    if (side.rows == 0) side.example = content;
    side.rows += std::abs(surplus);
  }

  void end_key() {
    const std::int64_t different = std::min(source_.rows, destination_.rows);
    if (different > 0) add_different(different);
    if (source_.rows > different) {
      report_.missing += source_.rows - different;
      if (auto* sample = new_sample(Kind::kMissing))
        sample->source = cells(columns_, source_.example);
    }
    if (destination_.rows > different) {
      report_.extra += destination_.rows - different;
      if (auto* sample = new_sample(Kind::kExtra))
        sample->destination = cells(columns_, destination_.example);
    }
    source_ = destination_ = {};
  }

 private:
  struct Surplus {
    std::int64_t rows = 0;
    std::string example;
  };

  static RowDifference::Cells cells(const Names& names, std::string_view packed) {
    RowDifference::Cells shown;
    for (const auto& cell : unpack_cells(packed)) {
      shown.emplace_back(names[shown.size()],
                         cell ? std::optional(excerpt(*cell, kSampleBytes)) : std::nullopt);
    }
    return shown;
  }

  RowDifference* new_sample(Kind kind) {
    if (std::ranges::count(report_.samples, kind, &RowDifference::kind) >= samples_) return nullptr;
    return &report_.samples.emplace_back(
        RowDifference{.kind = kind, .key = cells(key_names_, key_)});
  }

  void add_different(std::int64_t rows) {
    report_.different += rows;
    const auto ours = unpack_cells(source_.example);
    const auto theirs = unpack_cells(destination_.example);
    RowDifference* sample = new_sample(Kind::kDifferent);
    for (std::size_t i = 0; i < columns_.size(); ++i) {
      if (ours[i] == theirs[i]) continue;
      report_.differing_columns[columns_[i]] += rows;
      if (sample == nullptr) continue;
      sample->source.push_back(cells(columns_, source_.example)[i]);
      sample->destination.push_back(cells(columns_, destination_.example)[i]);
    }
  }

  VerifyReport& report_;
  Names columns_;
  Names key_names_;
  std::int64_t samples_;
  std::string key_;
  Surplus source_;
  Surplus destination_;
};

// The destination's rows that the source should account for: those in scope, current, and not
// marked as deleted.
Scope destination_scope(const Selection& selection, const Names& history,
                        const std::string& soft_delete, const Schema& stored,
                        const NameRules& rules) {
  Scope scope = selection.dest_scope;
  if (!history.empty()) scope.push_back({{.expression = history[1]}, "IS NULL", {}});
  if (!soft_delete.empty()) scope.push_back({{.expression = soft_delete}, "IS NULL", {}});
  const std::string flag(kSoftDeleteColumn);
  if (find_column(stored, flag) != nullptr && find_column(selection.offered, flag) == nullptr)
    scope.push_back({{.expression = flag, .kind = ValueKind::kInteger}, "=", {0}});
  for (Comparison& comparison : scope) {
    const auto found = std::ranges::find_if(stored, [&](const Column& column) {
      return rules.same(column.name, comparison.column.expression);
    });
    if (found == stored.end())
      refuse("--scope or --soft-delete uses column \"{}\", which the destination lacks.",
             comparison.column.expression);
    comparison.column.type = found->type;
  }
  return scope;
}

// A text file stores no types, so the destination is read with the source's.
Relation as_loaded(const TableName& table, const Selection& selection) {
  Relation relation{.table = table, .without_children = true, .is_destination = true};
  for (const auto& [name, type] : selection.offered) {
    const bool is_text = has_text_layout(type) && type.kind != kJson;
    relation.types[name] =
        is_text ? Type::of(kText)
                : (type.is_nested() ? Type::of(kJson) : Type{type.kind, type.size, type.scale});
  }
  return relation;
}

// A table whose loads never delete is a copy of what the role may see. Any other must match the
// whole source, and would wrongly look equal if a policy hid the same rows from both reads.
Completeness completeness_for(const VerifyRequest& request, const TableState& target) {
  const auto runs = latest_log(target).runs;
  const bool only_adds =
      !runs.empty() && rule_of(runs.back().strategy).remove == WriteRule::Remove::kNothing;
  return request.source_is_complete || only_adds ? Completeness::kVisibleRows
                                                 : Completeness::kEveryRow;
}

// Begins and ends its snapshot in the thread that reads. A side that held its own while it waited
// for the other's could starve a pooler that serves both.
class SideRead : public BatchStream {
 public:
  SideRead(Source& source, const Side& side, HashedRows& rows)
      : source_(source), side_(side), rows_(rows) {}

  Batch next() override {
    if (!snapshot_) {
      snapshot_ = source_.begin(side_.completeness);
      read_.set(converted_rows(read_distinct(side_.query, read_columns(side_.columns),
                                             std::bind_front(&ReadSnapshot::read, snapshot_.get())),
                               side_.columns));
    }
    Batch batch = read_.next();
    batch ? rows_.add(batch) : snapshot_->end();
    return batch;
  }
  void interrupt() override { read_.interrupt(); }

 private:
  Source& source_;
  const Side& side_;
  HashedRows& rows_;
  std::unique_ptr<ReadSnapshot> snapshot_;
  CurrentStream read_;
};

// Reads both sides at once. Rows that may differ are then compared exactly.
void compare(std::array<Source*, 2> sources, std::array<const Side*, 2> sides,
             const std::vector<std::size_t>& key, const Context& context, VerifyReport& report,
             Tally& tally) {
  const std::uint64_t seed = std::random_device()();
  std::array rows = {HashedRows(sides[0]->columns, seed), HashedRows(sides[1]->columns, seed)};

  std::vector<std::unique_ptr<BatchStream>> reads;
  for (const std::size_t i : {0, 1})
    reads.push_back(std::make_unique<SideRead>(*sources.at(i), *sides.at(i), rows.at(i)));
  for (Prefetch both(std::move(reads)); both.next();) context.cancel.throw_if_cancelled();

  report.source_rows = rows[0].rows();
  report.destination_rows = rows[1].rows();
  if (rows[0] == rows[1]) return;
  RowDiff diff(context);
  for (const std::size_t i : {0, 1}) {
    CellPacker packer(sides.at(i)->columns);
    Prefetch packed(map_batches(rows.at(i).unmatched(rows.at(1 - i)),
                                [&](const Batch& batch) { return packer.pack(*batch, key); }));
    diff.add(i == 0 ? RowDiff::Side::kLeft : RowDiff::Side::kRight, packed);
  }
  diff.visit([&tally](auto... row) { tally.add(row...); });
  tally.end_key();
}

// If `is_binary` is set, it reads in binary where it can. It is cleared if no column can be.
VerifyReport verify_once(VerifyRequest& request, Connector& from, Connector& to, bool& is_binary) {
  const bool may_be_binary = std::exchange(is_binary, false);
  const Context& context = to.context();
  name_tables(request, from, to);
  const auto source = from.open_source(relation_of(request));
  const auto destination = to.open_destination(TableName::parse(request.dest_table));
  const NameRules rules = destination->name_rules();
  const TableState& target = destination->load_state(Access::kRead);
  // Fields that the last load has not seen would otherwise fail the read.
  const KnownDocuments known{latest_log(target)};
  known.findings->must_measure = true;
  Selection selection = select_columns(request, *source, rules, context, known);
  keep_released_forms(released_forms(target, known.log), rules, selection.routes, selection.offered,
                      selection.dest_scope);
  for (std::size_t i = 0; i < selection.routes.size(); ++i) {
    ColumnRoute& route = selection.routes[i];
    const auto found = known.log.dimensions.find(route.source.name);
    if (found == known.log.dimensions.end() || route.source.type.kind != kList) continue;
    route.source.type = with_dimensions(route.source.type, found->second);
    selection.offered[i].type = route.offered_type();
  }
  const auto loaded = to.open_source(as_loaded(TableName::parse(request.dest_table), selection));
  check_masks_are_given(selection, *source, target);
  const Names history = history_columns(target, request.validity_columns, selection.offered);
  const Schema& stored = loaded->columns();

  if (request.soft_delete.empty() && find_column(stored, known.log.soft_delete) != nullptr &&
      !known.log.soft_delete.empty())
    request.soft_delete = known.log.soft_delete;

  VerifyReport report;
  Side ours{.query = selection.query, .completeness = completeness_for(request, target)};
  Side theirs{.query = {.scope = destination_scope(selection, history, request.soft_delete, stored,
                                                   rules)}};
  ours.query.columns.clear();
  std::vector<std::size_t> key;
  Names key_names;
  const Names items = expanded(selection.query.columns, source->columns());
  for (std::size_t i = 0; i < items.size(); ++i) {
    const std::string& name = selection.offered[i].name;
    const auto found = std::ranges::find_if(
        stored, [&](const Column& column) { return rules.same(column.name, name); });
    if (found == stored.end()) {
      report.missing_columns.push_back(name);
      continue;
    }
    if (const auto& mask = selection.routes[i].mask; mask && !mask->is_stable()) {
      context.warn(fmt::format(
          "column \"{}\" is not compared, since its mask differs from run to run.", name));
      continue;
    }
    if (selection.routes[i].is_key) {
      key.push_back(ours.columns.size());
      key_names.push_back(name);
    }
    std::tie(ours.columns.emplace_back(), theirs.columns.emplace_back()) =
        compare_columns(selection.routes[i], *found, source->info().types_follow_values);
    if (may_be_binary && spare_printing(ours.columns.back(), theirs.columns.back()))
      is_binary = true;
    ours.query.columns.push_back(items[i]);
    theirs.query.columns.push_back(found->name);
  }
  if (ours.columns.empty())
    refuse("table {} has none of the source's columns. Check --dest-table and --schema-naming.",
           to_string(loaded->info().relation.table));

  Tally tally(report, theirs.query.columns, key_names, request.samples);
  compare({source.get(), loaded.get()}, {&ours, &theirs}, key, context, report, tally);
  return report;
}

// Also fills in the request's table names.
VerifyReport verify_between(VerifyRequest& request, Connector& from, Connector& to) {
  bool is_binary = true;
  try {
    return verify_once(request, from, to, is_binary);
  } catch (const Error& error) {
    if (!std::exchange(is_binary, false) || error.kind() != ErrorKind::kData) throw;
    return verify_once(request, from, to, is_binary);
  }
}

}  // namespace

VerifyReport verify(const VerifyRequest& given, const Context& context) {
  VerifyRequest request = given;
  const bool masks = hides_values(request);
  const Context quiet = masks ? without_values(context) : context;
  const auto from = make_connector(request.source_uri, quiet, "--source-uri");
  const auto to = make_connector(request.dest_uri, quiet, "--dest-uri");
  check_is_one_table(request, *from);
  return with_redacted_errors(masks, [&] { return verify_between(request, *from, *to); });
}

TablesReport<VerifyReport> verify_tables(const TablesRequest& request, std::int64_t samples,
                                         const Context& context) {
  return timed([&] {
    const TableEvents none;
    WorkerPool pool(request, Access::kRead, context, none);
    TablesReport<VerifyReport> report = blank_report<VerifyReport>(pool);
    check_each(pool, report, [&](std::size_t i, Connector& source, Connector& destination) {
      if (const auto& refusal = pool.tables()[i].refusal) throw Error(*refusal);
      VerifyRequest table{pool.tables()[i].request, samples};
      report.tables[i].report = verify_between(table, source, destination);
      report.tables[i].dest_table = table.dest_table;
    });
    return report;
  });
}

}  // namespace floodmark
