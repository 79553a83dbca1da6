#include "connectors/postgres/client/held_snapshot.h"

#include "connectors/postgres/client/late_commits.h"
#include "sql/read/select_builder.h"

namespace floodmark::postgres {
namespace {

// It locks the tables, since a table that is rewritten would read as empty in the snapshot.
class PostgresSnapshot : public HeldSnapshot {
 public:
  PostgresSnapshot(const std::shared_ptr<Server>& server, const Context& context, LockId lock_id,
                   const std::vector<Relation>& relations, const std::string& exported)
      : session_(server, context, Purpose::kSource) {
    if (exported.empty()) transactions_ = postgres::open_transactions(session_, lock_id);
    exported.empty() ? begin_holding(session_) : join_snapshot(session_, exported, {});
    for (const Relation& relation : relations) {
      Held& held = held_[select_of(relation)];
      try {
        if (lock_for_reading(session_, relation.is_query() ? nullptr : &relation.table,
                             select_of(relation)))
          held.table = relation.table;
      } catch (const Error& error) {
        if (error.kind() == ErrorKind::kCancelled) throw;
        held.failure = error.what();
      }
    }
    id_ = export_snapshot(session_);
  }

  const std::vector<OpenTransaction>& open_transactions() const override { return transactions_; }

  std::string share(const Relation& relation) const override {
    const auto& [table, failure] = held_.at(select_of(relation));
    if (!failure.empty()) throw OutsideSnapshot(failure);
    return shared_text(id_, table);
  }

 private:
  struct Held {
    std::optional<TableName> table;  // Set if it is locked by name.
    std::string failure;
  };

  static std::string select_of(const Relation& relation) {
    return SelectBuilder(dialect(), relation, {}).select({});
  }

  Session session_;
  std::vector<OpenTransaction> transactions_;
  std::map<std::string, Held> held_;
  std::string id_;
};

}  // namespace

std::unique_ptr<HeldSnapshot> hold_snapshot(const std::shared_ptr<Server>& server,
                                            const Context& context, LockId lock_id,
                                            const std::vector<Relation>& relations,
                                            const std::string& exported) {
  return std::make_unique<PostgresSnapshot>(server, context, lock_id, relations, exported);
}

}  // namespace floodmark::postgres
