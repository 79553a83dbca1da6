#include "../library/database.h"
#include "connectors/registry.h"
#include "memory_connector.h"

namespace floodmark {
namespace {

using testing::ElementsAre;

class ManyTablesInOneCommit : public testing::TestWithParam<std::string> {
 protected:
  ManyTablesInOneCommit() {
    database_.run("CREATE TABLE orders (id BIGINT PRIMARY KEY, ts BIGINT, v BIGINT)");
    database_.run("INSERT INTO orders VALUES (1, 1, 1), (2, 2, 2)");
  }

  std::shared_ptr<Connector> connect() const {
    return make_connector(database_.uri(), {.lock_timeout = {}}, "the test's URI");
  }

  // Makes each table hold just the row with the id 7. The second table is new.
  void load_both(Transaction& transaction) const {
    for (const TableName& table : tables_) {
      const auto destination = transaction.open_destination(table);
      destination->load_state(Access::kWrite);
      const auto load = destination->prepare({.rule = rule_of(kCdc),
                                              .columns = memory_columns(),
                                              .key = {"id"},
                                              .key_is_declared = true,
                                              .can_sort = true});
      load->write(*stream_of({{7, 7, 7}}, load->layout().columns), ReadKind::kNew);
      load->apply();
      destination->commit({{{.source = "log", .checkpoint = "at " + table.name}}});
    }
  }

  Names checkpoints() const {
    Names found;
    for (const TableName& table : tables_) {
      const auto destination = connect()->open_destination(table);
      for (const StoredState& state : destination->load_state(Access::kRead).states)
        found.push_back(state.checkpoint);
    }
    return found;
  }

  TestDatabase database_{GetParam()};
  std::vector<TableName> tables_ = {{"", "orders"}, {"", "lines"}};
};

INSTANTIATE_TEST_SUITE_P(Engines, ManyTablesInOneCommit, all_engines());

TEST_P(ManyTablesInOneCommit, AllRowsAndStatesArrive) {
  {
    const auto transaction = connect()->begin(tables_);
    load_both(*transaction);
    transaction->commit();
  }
  EXPECT_THAT(database_.run("SELECT id FROM orders"), ElementsAre("7"));
  EXPECT_THAT(database_.run("SELECT id FROM lines"), ElementsAre("7"));
  EXPECT_THAT(checkpoints(), ElementsAre("at orders", "at lines"));
}

TEST_P(ManyTablesInOneCommit, NoneArriveWithoutTheCommit) {
  load_both(*connect()->begin(tables_));
  EXPECT_THAT(database_.run("SELECT id FROM orders ORDER BY id"), ElementsAre("1", "2"));
  EXPECT_ANY_THROW(database_.run("SELECT id FROM lines"));
  EXPECT_THAT(checkpoints(), ElementsAre());
}

TEST_P(ManyTablesInOneCommit, EveryTableIsLockedFromTheStart) {
  const auto transaction = connect()->begin(tables_);
  for (const TableName& table : tables_) {
    EXPECT_THAT([&] { connect()->open_destination(table)->load_state(Access::kWrite); },
                fails(ErrorKind::kBusy, ""));
  }
}

TEST(ManyTablesInOneCommitElsewhere, ADestinationWithoutItSaysSo) {
  for (const char* uri : {"mongodb://127.0.0.1/shop", "delta://lake"})
    EXPECT_EQ(make_connector(uri, {}, "the test's URI")->begin({{"", "a"}, {"", "b"}}), nullptr);
}

}  // namespace
}  // namespace floodmark
