#include "run/many_tables.h"

#include <ranges>
#include "base/failure.h"
#include "run/schema_copy.h"
#include "run/table_results.h"
#include "run/table_run.h"

namespace floodmark {
namespace {

using Positions = std::vector<std::size_t>;

class ManyTables {
 public:
  ManyTables(const TablesRequest& request, const Context& context, const TableEvents& events,
             std::shared_ptr<RowCopier> copier)
      : request_(request),
        copier_(std::move(copier)),
        events_(events),
        pool_(request, request.dry_run ? Access::kRead : Access::kWrite, context, events),
        report_(blank_report<IngestReport>(pool_)),
        tables_(report_.tables.size()) {}

  TablesReport<IngestReport> run() {
    for (const LinkedGroup& group : groups_ = pool_.linked_groups()) {
      for (const std::size_t i : group.positions) tables_[i].group = &group;
    }
    check_each(pool_, report_, [this](auto&&... table) { check(table...); });
    check_destinations_differ();
    if (!is_invalid_) warn_of_tables();
    for (auto& table : report_.tables) {
      if (!request_.dry_run || table.error) table.report.reset();
    }
    report_.refused = is_invalid_ || std::ranges::all_of(report_.tables, [](const auto& table) {
                        return table.error && table.error->kind() == ErrorKind::kRefused;
                      });
    if (request_.dry_run || report_.refused) return report_;
    std::vector<Positions> ready;
    for (Positions& unit : units()) {
      const bool waits =
          std::ranges::any_of(unit, std::bind_front(&ManyTables::is_loaded_by_another, this));
      (waits ? deferred_ : ready).push_back(std::move(unit));
    }
    load(ready, hold_snapshot(ready).get());
    // Deferred tables load after the snapshot is released, since it may be what blocks them.
    load(std::exchange(deferred_, {}), nullptr);
    finish_schemas();
    return report_;
  }

 private:
  struct Table {
    std::string dest_name;  // As it was given, in the destination's letter case.
    std::optional<TableRun> run;
    Preflight preflight;
    const LinkedGroup* group = nullptr;
  };

  // The preflight also takes each cursor's MAX, before the snapshot.
  void check(std::size_t i, Connector& source, Connector& destination) {
    source.context().cancel.throw_if_cancelled();
    Table& table = tables_[i];
    IngestRequest named = pool_.tables()[i].request;
    as_request([&] { name_tables(named, source, destination); });
    // The destination may refuse this one name, which is no mistake in the request.
    const auto opened = destination.open_destination(TableName::parse(named.dest_table));
    table.dest_name =
        opened->name_rules().ignores_case ? lower(named.dest_table) : named.dest_table;
    if (const auto& refusal = pool_.tables()[i].refusal) throw Error(*refusal);
    as_request([&] {
      ResolvedRequest request = resolve(named, source, *opened);
      if (table.group != nullptr) request.linked = table.group->tables;
      table.run.emplace(std::move(request), copier_);
    });
    table.preflight = table.run.value().preflight(source, destination);
    report_.tables[i].dest_table = table.preflight.report.plan.table;
    report_.tables[i].report = table.preflight.report;
  }

  // Runs a check of the request alone. If that refuses, the whole run is refused.
  void as_request(const std::function<void()>& check) {
    try {
      check();
    } catch (const Error& error) {
      if (error.kind() == ErrorKind::kRefused) is_invalid_ = true;
      throw;
    }
  }

  // Two tables with one destination are both refused, since either may be its rightful source.
  void check_destinations_differ() {
    std::map<std::string, std::size_t> firsts;
    const auto refuse_for = [this](std::size_t i, std::size_t other) {
      if (!report_.tables[i].report) return;
      report_.tables[i].error =
          Error(ErrorKind::kRefused,
                fmt::format("it would go into {}, as {} does. Give one of them another dest-table, "
                            "or put * in it.",
                            report_.tables[i].dest_table, report_.tables[other].name));
    };
    for (std::size_t i = 0; i < tables_.size(); ++i) {
      // A table that has failed its check is known only by the name that was given for it.
      for (const std::string& name : {tables_[i].preflight.destination, tables_[i].dest_name}) {
        const auto [first, is_new] = firsts.emplace(name, i);
        if (is_new || name.empty()) continue;
        refuse_for(i, first->second);
        refuse_for(first->second, i);
      }
    }
  }

  // Whether this run also loads into table i's source. The snapshot's lock would block its DDL.
  bool is_loaded_by_another(std::size_t i) const {
    return std::ranges::any_of(tables_, [&](const Table& other) {
      return other.preflight.destination == tables_[i].preflight.source;
    });
  }

  void warn_of_tables() {
    std::string location;
    Names loaded;
    std::vector<TableName> designed;
    for (std::size_t i = 0; i < tables_.size(); ++i) {
      const auto& report = report_.tables[i].report;
      if (!report) continue;
      location = tables_[i].preflight.location;
      loaded.push_back(report->plan.table);
      if (pool_.tables()[i].request.copy_schema && !report->plan.creates.empty())
        designed.push_back(tables_[i].preflight.relation.table);
    }
    for (const std::string& note : table_notes(request_, pool_.tables(), pool_.source(),
                                               pool_.destination(), location, loaded))
      pool_.source().context().warn(note);
    warn_of_other_objects(pool_.source(), designed);
  }

  // Returns the tables that have passed their checks. Those that are linked load as one unit.
  std::vector<Positions> units() const {
    std::vector<Positions> all;
    all.reserve(tables_.size());
    for (const LinkedGroup& group : groups_) all.push_back(group.positions);
    for (std::size_t i = 0; i < tables_.size(); ++i) {
      if (tables_[i].group == nullptr) all.push_back({i});
    }
    for (Positions& unit : all)
      std::erase_if(unit, [this](std::size_t i) { return report_.tables[i].error.has_value(); });
    std::erase(all, Positions{});
    return all;
  }

  std::unique_ptr<HeldSnapshot> hold_snapshot(const std::vector<Positions>& units) {
    std::vector<Relation> relations;
    for (const std::size_t i : units | std::views::join)
      relations.push_back(tables_[i].preflight.relation);
    TableCatalog* catalog = pool_.source().catalog();
    return catalog != nullptr ? catalog->hold_snapshot(relations) : nullptr;
  }

  void load(const std::vector<Positions>& units, const HeldSnapshot* snapshot) {
    std::map<std::size_t, const Positions*> by_first;
    Positions firsts;
    for (const Positions& unit : units) by_first[firsts.emplace_back(unit[0])] = &unit;
    const std::size_t width = pool_.destination().traits().loads_one_at_a_time ? 1 : units.size();
    pool_.each(firsts, width, [&](std::size_t first, Connector& source, Connector& destination) {
      const Positions& unit = *by_first.at(first);
      if (unit.size() > 1 && !load_linked(unit, source, destination, snapshot)) return;
      for (const std::size_t i : unit) {
        pool_.turn_to(source, i);
        TableResult<IngestReport>& result = report_.tables[i];
        if (events_.on_start) pool_.notify([&] { events_.on_start(result.name); });
        keeping_failure(result, pool_.tables()[i].request,
                        [&] { result.report = load_one(i, source, destination, snapshot); });
        if (events_.on_end) pool_.notify([&] { events_.on_end(result); });
      }
    });
  }

  void defer(const Positions& unit, const OutsideSnapshot& cause, const Connector& source) {
    source.context().warn(
        fmt::format("it is read last, outside the others' snapshot: {}", cause.what()));
    pool_.notify([&] { deferred_.push_back(unit); });
  }

  // If that fails, the tables are left to load one by one, so that each gets its own result.
  // Returns false if they are deferred until after the snapshot.
  bool load_linked(const Positions& unit, Connector& source, Connector& destination,
                   const HeldSnapshot* held) {
    std::vector<TableRun*> runs;
    std::deque<SharedSnapshot> shared;
    std::vector<SharedSnapshot*> snapshots;
    bool masks = false;
    for (const std::size_t i : unit) {
      runs.push_back(&tables_[i].run.value());
      snapshots.push_back(held != nullptr ? &shared.emplace_back(*held, tables_[i].preflight)
                                          : nullptr);
      masks = masks || hides_values(pool_.tables()[i].request);
    }
    const auto turn_to = [&](std::size_t position) {
      pool_.turn_to(source, unit[position]);
      if (events_.on_start)
        pool_.notify([&] { events_.on_start(report_.tables[unit[position]].name); });
    };
    try {
      TableRun::load_linked(runs, source, destination, snapshots, turn_to);
    } catch (const OutsideSnapshot& cause) {
      defer(unit, cause, source);
      return false;
    } catch (const Error& error) {
      if (error.kind() != ErrorKind::kCancelled)
        source.context().warn(
            fmt::format("the {} tables that foreign keys link to it could not load together, and "
                        "so load one by one: {}",
                        unit.size() - 1, (masks ? without_values(error) : error).what()));
    }
    return true;
  }

  // Returns nothing if the table is deferred until after the snapshot.
  std::optional<IngestReport> load_one(std::size_t i, Connector& source, Connector& destination,
                                       const HeldSnapshot* held) {
    TableRun& run = tables_[i].run.value();
    if (run.is_done()) return run.report();
    source.context().cancel.throw_if_cancelled();
    if (held == nullptr) return run.load(source, destination);
    try {
      SharedSnapshot snapshot{*held, tables_[i].preflight};
      return run.load(source, destination, &snapshot);
    } catch (const OutsideSnapshot& cause) {
      defer({i}, cause, source);
      return std::nullopt;
    }
  }

  void finish_schemas() {
    std::vector<CopiedTable> loaded;
    Positions positions;
    for (std::size_t i = 0; i < tables_.size(); ++i) {
      if (!report_.tables[i].report) continue;
      loaded.push_back({&tables_[i].run.value().request()});
      positions.push_back(i);
    }
    finish_schema_copies(loaded, pool_.source(), pool_.destination(),
                         static_cast<std::size_t>(request_.jobs));
    for (std::size_t i = 0; i < loaded.size(); ++i) {
      TableResult<IngestReport>& result = report_.tables[positions[i]];
      result.error = loaded[i].error;
      if (result.error) result.report.reset();
    }
  }

  const TablesRequest& request_;
  std::shared_ptr<RowCopier> copier_;
  const TableEvents& events_;
  WorkerPool pool_;
  TablesReport<IngestReport> report_;
  std::vector<LinkedGroup> groups_;
  std::vector<Table> tables_;
  std::atomic<bool> is_invalid_ = false;
  std::vector<Positions> deferred_;
};

}  // namespace

TablesReport<IngestReport> load_tables(const TablesRequest& request, const Context& context,
                                       const TableEvents& events,
                                       const std::shared_ptr<RowCopier>& copier) {
  return timed([&] { return ManyTables(request, context, events, copier).run(); });
}

}  // namespace floodmark
