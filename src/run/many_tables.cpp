#include "run/many_tables.h"

#include "base/failure.h"
#include "run/table_results.h"
#include "run/table_run.h"

namespace floodmark {
namespace {

using Positions = std::vector<std::size_t>;

class ManyTables {
 public:
  ManyTables(const TablesRequest& request, const Context& context, const TableEvents& events)
      : dry_run_(request.dry_run),
        events_(events),
        pool_(request, dry_run_ ? Access::kRead : Access::kWrite, context, events),
        report_(blank_report<IngestReport>(pool_)),
        tables_(report_.tables.size()) {}

  TablesReport<IngestReport> run() {
    check_each(pool_, report_, [this](auto&&... table) { check(table...); });
    check_destinations_differ();
    Positions ready;
    for (std::size_t i = 0; i < report_.tables.size(); ++i) {
      auto& [name, dest_table, report, error] = report_.tables[i];
      if (!dry_run_ || error) report.reset();
      if (!error) (is_loaded_by_another(i) ? deferred_ : ready).push_back(i);
    }
    report_.refused = is_invalid_ || std::ranges::all_of(report_.tables, [](const auto& table) {
                        return table.error && table.error->kind() == ErrorKind::kRefused;
                      });
    if (dry_run_ || report_.refused) return report_;
    load(ready, hold_snapshot(ready).get());
    // Deferred tables load after the snapshot is released, since it may be what blocks them.
    load(std::exchange(deferred_, {}), nullptr);
    return report_;
  }

 private:
  struct Table {
    std::string dest_name;  // As it was given, in the destination's letter case.
    std::optional<TableRun> run;
    Preflight preflight;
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
    as_request([&] { table.run.emplace(resolve(named, source, *opened)); });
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

  std::unique_ptr<HeldSnapshot> hold_snapshot(const Positions& tables) {
    std::vector<Relation> relations;
    for (const std::size_t i : tables) relations.push_back(tables_[i].preflight.relation);
    TableCatalog* catalog = pool_.source().catalog();
    return catalog != nullptr ? catalog->hold_snapshot(relations) : nullptr;
  }

  void load(const Positions& tables, const HeldSnapshot* snapshot) {
    const std::size_t width = pool_.destination().traits().loads_one_at_a_time ? 1 : tables.size();
    pool_.each(tables, width, [&](std::size_t i, Connector& source, Connector& destination) {
      TableResult<IngestReport>& result = report_.tables[i];
      if (events_.on_start) pool_.notify([&] { events_.on_start(result.name); });
      keeping_failure(result, pool_.tables()[i].request,
                      [&] { result.report = load_one(i, source, destination, snapshot); });
      if (events_.on_end) pool_.notify([&] { events_.on_end(result); });
    });
  }

  // Returns nothing if the table is deferred until after the snapshot.
  std::optional<IngestReport> load_one(std::size_t i, Connector& source, Connector& destination,
                                       const HeldSnapshot* held) {
    source.context().cancel.throw_if_cancelled();
    TableRun& run = tables_[i].run.value();
    if (held == nullptr) return run.load(source, destination);
    try {
      SharedSnapshot snapshot{*held, tables_[i].preflight};
      return run.load(source, destination, &snapshot);
    } catch (const OutsideSnapshot& cause) {
      source.context().warn(
          fmt::format("it is read last, outside the others' snapshot: {}", cause.what()));
      pool_.notify([&] { deferred_.push_back(i); });
      return std::nullopt;
    }
  }

  bool dry_run_;
  const TableEvents& events_;
  WorkerPool pool_;
  TablesReport<IngestReport> report_;
  std::vector<Table> tables_;
  std::atomic<bool> is_invalid_ = false;
  Positions deferred_;
};

}  // namespace

TablesReport<IngestReport> load_tables(const TablesRequest& request, const Context& context,
                                       const TableEvents& events) {
  return timed([&] { return ManyTables(request, context, events).run(); });
}

}  // namespace floodmark
