#include <arrow/api.h>
#include <fmt/format.h>

#include <fstream>
#include <set>

#include "database.h"

namespace floodmark {
namespace {

using testing::ElementsAre;
using Mode = Partitioning::Mode;

std::multiset<std::string> first_column(Stream stream) {
  std::multiset<std::string> values;
  for (const auto& batch : stream) {
    for (std::int64_t row = 0; row < batch->num_rows(); ++row)
      values.insert(batch->column(0)->GetScalar(row).ValueOrDie()->ToString());
  }
  return values;
}

class Reader : public EngineTest {};

INSTANTIATE_TEST_SUITE_P(Engines, Reader, all_engines(),
                         [](const auto& test) { return test.param; });

TEST_P(Reader, AnEmptyResultKeepsItsSchemaAndTheCursorIsNotAdded) {
  IncrementalStrategy strategy(store_);
  const DBReader source(
      connection_,
      {.source = "t", .columns = {"v"}, .hwm = Hwm{.name = "mark", .expression = "id + 1"}});
  EXPECT_EQ(source.run(strategy).to_table()->schema()->ToString(), "v: string");
  strategy.commit();
  database_.add(1, 2);
  EXPECT_THAT(first_column(source.run(strategy)), ElementsAre("row 1", "row 2"));
  EXPECT_EQ(strategy.next().value, Value(3));
}

TEST_P(Reader, TakesAQueryAFilterAHintAndTypes) {
  database_.add(1, 5);
  const DBReader source(connection_, {.source = "query:SELECT id * 2 AS twice FROM t",
                                      .where = "twice < 4 OR twice > 8",
                                      .hint = "SeqScan(t)",
                                      .schema = {{"twice", "decimal(5,1)"}}});
  EXPECT_TRUE(source.has_data());
  EXPECT_THAT(first_column(source.run()), ElementsAre("10.0", "2.0"));
  EXPECT_EQ(source.run().to_arrow()->ToTable().ValueOrDie()->num_rows(), 2);
}

TEST_P(Reader, PartitionsHoldEachRowOnce) {
  database_.add(-50, 50);
  database_.run(
      "ALTER TABLE t ADD COLUMN seen TIMESTAMP; ALTER TABLE t ADD COLUMN share DOUBLE PRECISION; "
      "INSERT INTO t VALUES (NULL, NULL, '1969-01-01 10:00:00', 'NaN'), (7, 'again', '2025-03-01 "
      "10:00:00', 0.5)");
  const auto whole = first_column(DBReader(connection_, {.source = "t"}).run());
  ASSERT_EQ(whole.size(), 103);
  for (const Partitioning& partitioning : std::vector<Partitioning>{{"id", 1},
                                                                    {"id", 4},
                                                                    {"id", 20, Mode::kRange, 0, 3},
                                                                    {"seen", 3},
                                                                    {"share", 3},
                                                                    {"id", 4, Mode::kModulo},
                                                                    {"id * 2", 3, Mode::kHash},
                                                                    {"v", 5, Mode::kHash}}) {
    EXPECT_EQ(
        first_column(DBReader(connection_, {.source = "t", .partitioning = partitioning}).run()),
        whole)
        << partitioning.column;
  }
  EXPECT_THAT(
      [&] { DBReader(connection_, {.source = "t", .partitioning = Partitioning{"v", 2}}).run(); },
      is_refused("by hash"));
}

TEST_P(Reader, PartitionsAreSeparateQueriesInsideTheWindow) {
  database_.add(1, 20);
  store_.save({.name = "mark", .value = 10}, std::nullopt);
  std::atomic<int> reads = 0;
  const Connection traced(database_.uri(), {.on_statement = [&](const std::string& sql) {
                            reads += static_cast<int>(!sql.starts_with("DESCRIBE") &&
                                                      sql.find("% 3") != std::string::npos);
                          }});
  IncrementalStrategy strategy(store_);
  const DBReader source(traced, {.source = "t",
                                 .hwm = Hwm{.name = "mark", .expression = "id"},
                                 .partitioning = Partitioning{"id", 3, Mode::kModulo}});
  EXPECT_EQ(rows_of(source.run(strategy)), 10);
  EXPECT_EQ(reads, 3);
}

TEST_P(Reader, AFailedStreamNeverLooksFinished) {
  database_.add(1, 2);
  IncrementalStrategy strategy(store_);
  Stream stream = DBReader(connection_, {.source = "t",
                                         .schema = {{"v", "date"}},
                                         .hwm = Hwm{.name = "mark", .expression = "id"}})
                      .run(strategy);
  for (int i = 0; i < 2; ++i)
    EXPECT_THAT([&] { stream.next(); }, fails(ErrorKind::kData, "column \"v\", row 1"));
  EXPECT_THAT([&] { strategy.commit(); }, is_refused("not read to their end"));
}

TEST_P(Reader, BatchesAreBoundedAndAnAbandonedReadEnds) {
  database_.run(
      "INSERT INTO t WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 700) "
      "SELECT a.i, 'x' FROM n a, n b");
  EXPECT_LE(DBReader(connection_, {.source = "t"}).run().next()->num_rows(), 65'536);
  EXPECT_THAT(database_.run("DROP TABLE t; SELECT 1"), ElementsAre("1"));
}

TEST(PostgresReader, PartitionsShareOneSnapshot) {
  const TestDatabase database("postgres");
  database.run("CREATE TABLE t (id int, v text)");
  database.add(0, 99);
  // Moves every row to another partition, just before each one is read.
  std::mutex mutex;
  const Connection connection(database.uri(), {.on_statement = [&](const std::string& sql) {
                                const std::scoped_lock lock(mutex);
                                if (sql.starts_with("COPY"))
                                  database.run("UPDATE t SET id = id + 1");
                              }});
  const DBReader source(
      connection,
      {.source = "t", .columns = {"v"}, .partitioning = Partitioning{"id", 12, Mode::kModulo}});
  const auto values = first_column(source.run());
  EXPECT_EQ(values.size(), 100);
  EXPECT_EQ(std::set(values.begin(), values.end()).size(), 100);
}

// Returns the statements in the server's log that have the cursor, from one incremental read.
Lines logged_with(const std::string& cursor, const std::string& spelled) {
  const TestDatabase database("postgres");
  database.run(fmt::format(
      "CREATE TABLE t (id int, v text); ALTER DATABASE \"{}\" SET log_statement = 'all'",
      database.name()));
  database.add(1, 110);
  MemoryHwmStore store;
  store.save({.name = "mark", .value = 50}, std::nullopt);
  IncrementalStrategy strategy(store);
  const DBReader source(
      Connection(database.uri()),
      {.source = "t", .where = "v <> ''", .hwm = Hwm{.name = "mark", .expression = cursor}});
  EXPECT_EQ(rows_of(source.run(strategy)), 60);

  Lines with_cursor;
  const std::string prefix = database.name() + ":LOG:  statement: ";
  std::ifstream log(std::getenv("TEST_POSTGRES_LOG"));
  for (std::string line; std::getline(log, line);) {
    if (!line.starts_with(prefix) || line.find(spelled) == std::string::npos) continue;
    // A transaction's first statement comes after its settings.
    const auto settings_end = line.rfind("; ");
    with_cursor.push_back(
        line.substr(settings_end != std::string::npos ? settings_end + 2 : prefix.size()));
  }
  return with_cursor;
}

TEST(PostgresReader, AnExpressionTakesThreeQueries) {
  EXPECT_THAT(
      logged_with("id + 0", "id + 0"),
      ElementsAre(
          R"(SELECT id + 0 FROM "public"."t" WHERE 1=0)",
          R"(SELECT MIN((id + 0)), MAX((id + 0)) FROM "public"."t" WHERE (v <> '') AND ((id + 0) >= 50))",
          R"(COPY (SELECT * FROM "public"."t" WHERE (v <> '') AND ((id + 0) > 50) AND ((id + 0) <= 110)) TO STDOUT (FORMAT binary))"));
}

TEST(PostgresReader, AColumnTakesTwoQueries) {
  EXPECT_THAT(
      logged_with("id", "\"id\""),
      ElementsAre(
          R"(SELECT MIN("id"), MAX("id") FROM "public"."t" WHERE (v <> '') AND ("id" >= 50))",
          R"(COPY (SELECT * FROM "public"."t" WHERE (v <> '') AND ("id" > 50) AND ("id" <= 110)) TO STDOUT (FORMAT binary))"));
}

}  // namespace
}  // namespace floodmark
