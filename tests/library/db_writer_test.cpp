#include <arrow/api.h>
#include <arrow/json/from_string.h>

#include <thread>

#include "database.h"

namespace floodmark {
namespace {

using testing::ElementsAre;

class Writer : public EngineTest {
 protected:
  std::int64_t copy(IfExists if_exists, const Lines& columns = {}) const {
    return DBWriter(connection_, {"copy", if_exists})
        .run(DBReader(connection_, {.source = "t", .columns = columns}).run());
  }

  std::int64_t write(const std::shared_ptr<arrow::DataType>& type, const std::string& json) const {
    const auto values = arrow::json::ArrayFromJSONString(type, json).ValueOrDie();
    arrow::TableBatchReader rows(arrow::Table::Make(arrow::schema({{"c", type}}), {values}));
    rows.set_chunksize(1);
    return DBWriter(connection_, {"copy", IfExists::kReplaceEntireTable}).run(rows);
  }
};

INSTANTIATE_TEST_SUITE_P(Engines, Writer, all_engines(),
                         [](const auto& test) { return test.param; });

TEST_P(Writer, DoesWhatIfExistsSays) {
  database_.add(1, 2);
  EXPECT_EQ(copy(IfExists::kError), 2);
  EXPECT_THAT([&] { copy(IfExists::kError); }, is_refused("exists already"));
  EXPECT_EQ(copy(IfExists::kIgnore), 0);
  EXPECT_EQ(copy(IfExists::kAppend), 2);
  EXPECT_THAT(database_.run("SELECT id FROM copy ORDER BY id"), ElementsAre("1", "1", "2", "2"));
  EXPECT_EQ(copy(IfExists::kReplaceEntireTable, {"v"}), 2);
  EXPECT_THAT(database_.run("SELECT * FROM copy ORDER BY 1"), ElementsAre("row 1", "row 2"));
}

TEST_P(Writer, TakesArrowInOtherLayouts) {
  const std::vector<std::tuple<std::shared_ptr<arrow::DataType>, std::string, std::string>> cases =
      {{arrow::uint64(), "18446744073709551615", "18446744073709551615"},
       {arrow::uint8(), "255", "255"},
       {arrow::large_utf8(), R"("名前")", "名前"},
       {arrow::dictionary(arrow::int8(), arrow::utf8()), R"("a")", "a"},
       {arrow::timestamp(arrow::TimeUnit::SECOND), "1740823200", "2025-03-01 10:00:00"},
       {arrow::decimal256(50, 2), R"("123456789012345678901234567890123456789012345678.90")",
        "123456789012345678901234567890123456789012345678.90"}};
  for (const auto& [type, json, text] : cases) {
    EXPECT_EQ(write(type, "[null, " + json + "]"), 2);
    EXPECT_THAT(database_.run("SELECT REPLACE(CAST(c AS TEXT), '01/03/2025', '2025-03-01') FROM "
                              "copy WHERE c IS NOT NULL"),
                ElementsAre(text));
    database_.run("DROP TABLE copy");
  }
  EXPECT_THAT([&] { write(arrow::dense_union({arrow::field("a", arrow::int8())}), "[[0, 1]]"); },
              is_refused("union"));
  EXPECT_EQ(write(arrow::list(arrow::int8()), "[[1]]"), 1);
  EXPECT_THAT(database_.run("SELECT CAST(c AS TEXT) FROM copy"),
              ElementsAre(testing::AnyOf("[1]", "{1}")));
}

TEST_P(Writer, AStreamThatFailsHalfWayWritesNothing) {
  write(arrow::time64(arrow::TimeUnit::NANO), "[1000]");
  EXPECT_THAT([&] { write(arrow::time64(arrow::TimeUnit::NANO), "[2000, 3000, 3001]"); },
              fails(ErrorKind::kData, "column \"c\""));
  EXPECT_THAT(database_.run("SELECT CAST(c AS TEXT) FROM copy"), ElementsAre("00:00:00.000001"));
}

TEST_P(Writer, AReadOnlyConnectionWritesNothing) {
  const Connection read_only(database_.uri(), {}, Connection::Mode::kReadOnly);
  EXPECT_THAT(
      [&] { DBWriter(read_only, {"copy"}).run(DBReader(read_only, {.source = "t"}).run()); },
      is_refused("read-only"));
}

TEST_P(Writer, IngestsRunSideBySideInOneProcess) {
  const TestDatabase source("postgres");
  source.run("CREATE TABLE t (id int, v text)");
  source.add(1, 1000);
  IngestRequest request;
  request.source_uri = source.uri();
  request.source_table = "t";
  request.dest_uri = database_.uri();
  request.strategy = WriteStrategy::kAppend;
  request.incremental_key = "id";
  {
    std::vector<std::jthread> threads;
    for (const char* table : {"a", "a", "b", "b"}) {
      request.dest_table = table;
      threads.emplace_back([request] { EXPECT_EQ(ingest(request).mark, Value(1000)); });
    }
  }
  EXPECT_THAT(database_.run("SELECT COUNT(*) FROM a UNION ALL SELECT COUNT(*) FROM b"),
              ElementsAre("1000", "1000"));
}

TEST_P(Writer, ACancelledIngestRollsBack) {
  database_.add(1, 5);
  IngestRequest request;
  request.source_uri = request.dest_uri = database_.uri();
  request.source_table = "query:SELECT * FROM t";
  request.dest_table = "t";
  request.strategy = WriteStrategy::kAppend;
  Context context;
  context.on_progress = [cancel = context.cancel](std::int64_t) {
    std::jthread([cancel] { cancel.cancel(); }).join();
  };
  EXPECT_THAT([&] { ingest(request, context); }, fails(ErrorKind::kCancelled, "cancelled"));
  EXPECT_THAT(database_.run("SELECT COUNT(*) FROM t"), ElementsAre("5"));
}

}  // namespace
}  // namespace floodmark
