#include "connectors/cratedb/pending.h"

#include "base/failure.h"
#include "base/lock_wait.h"
#include "connectors/cratedb/diff.h"

namespace floodmark::cratedb {
namespace {

constexpr std::int64_t kRowsPerStep = 50'000;

class Redo {
 public:
  Redo(const PendingCommit& pending, Session& session, const TableName& target)
      : pending_(pending),
        session_(session),
        target_(target),
        into_(dialect().table(target)),
        staged_(dialect().table(pending.table(target, "new"))) {}

  // A killed run's last statement may still be running. A user who cannot see statements waits
  // until the table stops changing.
  void await_earlier_run() {
    std::optional<Row> last;
    for (LockWait wait(session_.context());;) {
      if (const auto jobs =
              session_.running_jobs(fmt::format("strpos(stmt, {}) > 0", text(pending_.prefix)))) {
        if (jobs->empty()) return;
      } else {
        if (pending_.creates) return;
        session_.refresh(target_);
        const Row now = session_.query("SELECT count(*), sum(_seq_no) FROM " + into_).at(0);
        if (std::exchange(last, now) == now) return;
        session_.context().cancel.sleep(std::chrono::seconds(2));
      }
      wait.pause([this] {
        return fmt::format("an earlier run may still be writing table {}", to_string(target_));
      });
    }
  }

  void create() {
    if (session_.identity_of(pending_.table(target_, "new")).empty()) return;
    execute("DROP TABLE IF EXISTS " + into_);
    execute(fmt::format("ALTER TABLE {} RENAME TO {}", staged_, dialect().quote(target_.name)));
  }

  // The shards of a table that was renamed start again.
  void await_shards() {
    for (LockWait wait(session_.context());; wait.pause([this] {
           return fmt::format("the shards of {} have not started", to_string(target_));
         })) {
      try {
        session_.count_rows(target_);
        return;
      } catch (const Error& error) {
        if (!error.transient() || !contains(lower(error.what()), "shard")) throw;
      }
    }
  }

  void alter() {
    for (const auto& [name, definition] : pending_.added) {
      if (!has(name)) add(name, definition);
    }
    // No column changes its type, so another takes its place.
    for (std::size_t i = 0; i < pending_.widened.size(); ++i) {
      const auto& [name, definition] = pending_.widened[i];
      const std::string wider = fmt::format("{}{}", pending_.prefix, i);
      if (has(name)) {
        if (!has(wider)) add(wider, definition);
        session_.refresh(target_);
        const std::int64_t rows = session_.count_rows(target_);
        // Without the cast, a numeric would keep its digits and change its scale.
        if (execute(fmt::format("UPDATE {} SET {} = CAST({} AS {})", into_, dialect().quote(wider),
                                dialect().quote(name),
                                definition.substr(0, definition.find(" INDEX")))) != rows)
          fail(ErrorKind::kDestination, "CrateDB did not convert every value of column \"{}\"",
               name);
        session_.refresh(target_);
        execute(fmt::format("ALTER TABLE {} DROP COLUMN {}", into_, dialect().quote(name)));
      }
      execute(fmt::format("ALTER TABLE {} RENAME COLUMN {} TO {}", into_, dialect().quote(wider),
                          dialect().quote(name)));
    }
  }

  void remove() {
    session_.refresh(target_);
    if (pending_.empties) execute("DELETE FROM " + into_);
    for (std::int64_t first = 0; first < pending_.gone_rows; first += kRowsPerStep)
      execute(fmt::format("DELETE FROM {} WHERE _id IN (SELECT id FROM {} WHERE {})", into_,
                          dialect().table(pending_.table(target_, "gone")), step_from(first)));
    session_.refresh(target_);
  }

  void insert() {
    Names updates;
    for (const std::string& name : pending_.columns) {
      if (!contains(pending_.key, name))
        updates.push_back(fmt::format("{0} = excluded.{0}", dialect().quote(name)));
    }
    const std::string conflict =
        pending_.key.empty() || pending_.empties
            ? ""
            : fmt::format(" ON CONFLICT ({}) DO {}", dialect().quote_all(pending_.key),
                          updates.empty() ? "NOTHING" : "UPDATE SET " + join(updates));
    for (std::int64_t first = 0; first < pending_.new_rows; first += kRowsPerStep) {
      const std::string sql =
          fmt::format("INSERT INTO {0} ({1}) SELECT {1} FROM {2} WHERE {3}{4}", into_,
                      dialect().quote_all(pending_.columns), staged_, step_from(first), conflict);
      conflict.ends_with("DO NOTHING")
          ? void(execute(sql))
          : session_.insert(sql, std::min(kRowsPerStep, pending_.new_rows - first));
    }
  }

  // With no key, the count says how many rows went in, and a comparison which.
  void insert_the_rest() {
    const std::int64_t lacking = pending_.rows_before - pending_.gone_rows + pending_.new_rows -
                                 session_.count_rows(target_);
    if (lacking == pending_.new_rows) return insert();
    const Definition stored = session_.define(target_).value();
    Schema columns;
    for (const std::string& name : pending_.columns)
      columns.push_back(
          {name, std::ranges::find(stored.info.columns, name, &StoredColumn::name)->type});
    Diff diff(session_, target_, columns, {}, {.columns = columns, .identity = pending_.columns});
    diff.write(*session_.read(
                   fmt::format("SELECT {} FROM {}", dialect().quote_all(pending_.columns), staged_),
                   typed(columns)),
               ReadKind::kOverlap);
    if (diff.apply(&stored).inserted < lacking)
      fail(ErrorKind::kDestination,
           "it has no key, and either older rows are identical to some of the load's or another "
           "program has deleted rows, so nothing tells which went in");
    session_.write(target_, columns, *diff.new_rows());
  }

 private:
  // The comment lets the next run find the statement.
  std::int64_t execute(const std::string& sql) {
    return session_.run(fmt::format("{} /* {} */", sql, pending_.prefix)).count;
  }
  static std::string step_from(std::int64_t first) {
    return fmt::format("{0} >= {1} AND {0} < {2}", kRowColumn, first, first + kRowsPerStep);
  }
  bool has(const std::string& column) {
    return session_.count(fmt::format(
               "SELECT count(*) FROM information_schema.columns WHERE {} AND column_name = {}",
               is_table(target_), text(column))) > 0;
  }
  void add(const std::string& column, const std::string& definition) {
    execute(
        fmt::format("ALTER TABLE {} ADD COLUMN {} {}", into_, dialect().quote(column), definition));
  }

  const PendingCommit& pending_;
  Session& session_;
  const TableName& target_;
  std::string into_;
  std::string staged_;
};

}  // namespace

// With a key, no row is missing for a while, since those that change are overwritten.
void PendingCommit::apply(Session& session, const TableName& target, bool again) const {
  Redo redo(*this, session, target);
  if (again) redo.await_earlier_run();
  if (creates) {
    redo.create();
    return redo.await_shards();
  }
  redo.alter();
  redo.remove();
  again&& key.empty() && !empties ? redo.insert_the_rest() : redo.insert();
  session.refresh(target);
}

}  // namespace floodmark::cratedb
