// The decoder of MySQL's log, on bytes.
#include <gmock/gmock.h>
#include <rapidcheck/gtest.h>

#include "connectors/mysql/binlog/binary_json.h"
#include "connectors/mysql/binlog/packed_values.h"
#include "connectors/mysql/binlog/transactions.h"
#include "transcript.h"

namespace floodmark::mysql::binlog {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::ThrowsMessage;
using StatementKind = LoggedStatement::Kind;

std::string little(std::uint64_t value, int bytes) {
  std::string text;
  for (; bytes > 0; --bytes, value >>= 8) text += static_cast<char>(value);
  return text;
}

// A log of MariaDB's, with no checksums, for the table s.t (k, v) of two short strings.
class SmallLog {
 public:
  explicit SmallLog(Coordinates start = {1, 100}, const Bookmark& bookmark = {})
      : at_(start.offset), reader_(start), decoder_(terms(start, bookmark), nullptr) {}

  SmallLog& event(int type, const std::string& body) {
    const std::size_t size = 19 + body.size();
    at_ += size;
    decoder_.decode(reader_.read(little(7, 4) + little(type, 1) + little(1, 4) + little(size, 4) +
                                 little(at_, 4) + little(0, 2) + body),
                    transcript_);
    return *this;
  }

  SmallLog& begin(std::uint64_t number, int flags = 0) {
    return event(162, little(number, 8) + little(0, 4) + little(flags, 1));
  }
  SmallLog& statement(const std::string& sql) {
    return event(2, little(0, 8) + little(1, 1) + little(0, 4) + "s" + '\0' + sql);
  }
  SmallLog& map(const std::string& types = "\x0f\x0f") {
    return event(19, little(9, 8) + from_hex("017300017400") + little(types.size(), 1) + types +
                         from_hex("0409000900"));
  }
  SmallLog& insert(const std::string& hex = "0300016b0176") {
    return map().event(23, little(9, 8) + "\2" + from_hex(hex));
  }
  SmallLog& commit() { return event(16, little(0, 8)); }

  // Leaves out the positions.
  Names changes() const {
    Names lines = transcript_.lines;
    std::erase_if(lines, [](const std::string& line) {
      return line.starts_with("begin") || line.starts_with("reach");
    });
    return lines;
  }
  const Names& lines() const { return transcript_.lines; }
  Bookmark bookmark() const { return decoder_.bookmark(0); }

 private:
  static DecoderTerms terms(Coordinates start, const Bookmark& bookmark) {
    const std::string definition = Definition{{{"k", "varchar(9)"}, {"v", "varchar(9)"}}}.text();
    return {{{.name = {"s", "t"},
              .place = {.position = start.text(),
                        .bookmark = bookmark.text(),
                        .definition = definition},
              .definition = definition,
              .key = {"k"}}},
            start};
  }

  std::uint64_t at_;
  EventReader reader_;
  Transactions decoder_;
  Transcript transcript_;
};

TEST(Binlog, GivesATransactionAtItsStartAndReachesItsEnd) {
  SmallLog log;
  log.begin(5).insert().commit();
  EXPECT_THAT(log.lines(), ElementsAre("begin 0000000001:000000000100", " > k,v",
                                       "reach 0000000001:000000000234"));
  EXPECT_EQ(log.bookmark().gtids.text(), "0-1:1-5");
}

TEST(Binlog, CountsOffsetsPastFourGigabytes) {
  EXPECT_EQ(SmallLog({1, 4'294'967'290}).begin(1).commit().lines().back(),
            "reach 0000000001:004294967349");
}

TEST(Binlog, TellsNullFromAColumnThatWasNotSent) {
  EXPECT_THAT(SmallLog().begin(1).insert("0302016b").changes(), ElementsAre(" > k,NULL"));
  EXPECT_THAT(SmallLog().begin(1).insert("0100016b").changes(),
              ElementsAre(HasSubstr("binlog_row_image")));
}

TEST(Binlog, SkipsNoUnknownEventAndNoRowsOfOtherColumns) {
  EXPECT_THAT(SmallLog().begin(1).event(99, "").changes(), ElementsAre(HasSubstr("type 99")));
  EXPECT_THAT(SmallLog().event(26, "incident").changes(), ElementsAre(HasSubstr("type 26")));
  EXPECT_THAT(SmallLog().begin(1).map("\x03\x0f").event(23, little(9, 8) + "\2\3").changes(),
              ElementsAre(HasSubstr("other columns")));
}

TEST(Binlog, RefusesAnEventThatIsCutShortOrDamaged) {
  EXPECT_THAT([] { SmallLog().begin(1).insert("0300056b"); },
              ThrowsMessage<Error>(HasSubstr("cut short")));
  EXPECT_THAT([] { SmallLog().event(15, std::string(60, '\0') + "\1crc4").begin(1); },
              ThrowsMessage<Error>(HasSubstr("checksum")));
}

TEST(Binlog, KeepsPreparedRowsUntilTheirCommit) {
  SmallLog log;
  log.begin(1, 64).insert().statement("XA END X'61',X'',1").event(38, little(0, 13));
  EXPECT_THAT(log.changes(), ElementsAre());
  EXPECT_EQ(log.bookmark().prepared.at("X'61',X'',1"), (Coordinates{1, 100}));
  EXPECT_THAT(log.begin(2, 129).statement("XA COMMIT X'61',X'',1").changes(),
              ElementsAre(" > k,v"));
  EXPECT_TRUE(log.bookmark().prepared.empty());
}

TEST(Binlog, AfterAFailoverSkipsWhatTheTableHasAndNoticesWhatTheLogLacks) {
  const Bookmark moved{.gtids = GtidSet::parse("0-1-5"), .overlap_end = {2, 4}};
  EXPECT_THAT(
      SmallLog({1, 4}, moved).begin(5).insert().commit().begin(6).insert("0302016b").changes(),
      ElementsAre(" > k,NULL"));
  EXPECT_THAT(SmallLog({1, 4}, moved).begin(7).changes(), ElementsAre(HasSubstr("may lack")));
  EXPECT_THAT(
      SmallLog({1, 4}, moved).begin(6).insert().commit().begin(5).insert().commit().changes(),
      ElementsAre(" > k,v", HasSubstr("another order")));
}

RC_GTEST_PROP(Gtids, ASetHasExactlyWhatWasAdded, (const std::vector<std::uint8_t>& numbers)) {
  GtidSet set;
  for (const std::uint8_t number : numbers) set.add(Gtid{"u:tag", number % 32U + 1});
  set = GtidSet::parse(set.text());
  for (std::uint64_t number = 0; number < 32; ++number)
    RC_ASSERT(set.has(Gtid{"u:tag", number + 1}) ==
              std::ranges::any_of(numbers, [number](auto each) { return each % 32U == number; }));
}

TEST(Gtids, ReadsEitherServersText) {
  EXPECT_EQ(GtidSet::parse("a:1-3:4:9:t:2,\nb:7").text(), "a:1-4:9-9,a:t:2-2,b:7-7");
  EXPECT_EQ(GtidSet::parse("0-1-12,3-2-4").text(), "0-1:1-12,3-2:1-4");
}

Names replaced_by(std::string_view sql, Quoting quoting = {}) {
  Names names;
  for (const TableName& table : statement_of(sql, "db", quoting).replaced)
    names.push_back(table.schema + "." + table.name);
  return names;
}

TEST(Statements, NameTheTablesThatTheyReplace) {
  EXPECT_THAT(replaced_by("DROP TABLE IF EXISTS a, `x``y`.b /* by the server */"),
              ElementsAre("db.a", "x`y.b"));
  EXPECT_THAT(replaced_by("# note\nrename table a TO b, -- more\n c to o.d"),
              ElementsAre("db.a", "db.b", "db.c", "o.d"));
  EXPECT_THAT(replaced_by("/*!40000 DROP DATABASE IF EXISTS o*/"), ElementsAre("o."));
  EXPECT_THAT(replaced_by(R"(CREATE OR REPLACE TABLE "a\" (x int))", {.has_ansi_quotes = true}),
              ElementsAre("db.a\\"));
  EXPECT_THAT(replaced_by("SET STATEMENT x = 1 FOR ALTER IGNORE TABLE a ADD UNIQUE (v)"),
              ElementsAre("db.a"));
  EXPECT_THAT(replaced_by("DROP /*!40005 TEMPORARY */ TABLE a"), ElementsAre());
  EXPECT_THAT(replaced_by("ALTER TABLE a COMMENT 'it\\'s no TABLE b'"), ElementsAre());
}

TEST(Statements, AreWritesUnlessKnownToBeHarmless) {
  for (const char* sql :
       {"UPDATE t SET v = 1", "SELECT f()", "CREATE TABLE u SELECT f()",
        "WITH x AS (SELECT 1) DELETE FROM t", "UPDATE mysql.a, t SET t.v = 1", "FROBNICATE"})
    EXPECT_EQ(statement_of(sql, "db").kind, StatementKind::kWrite) << sql;
  for (const char* sql : {"GRANT ALL ON t TO u", "CREATE VIEW v AS SELECT 1", "SAVEPOINT a",
                          "INSERT INTO mysql.rds_heartbeat2(id) VALUES (1)", "# dummy"})
    EXPECT_EQ(statement_of(sql, "db").kind, StatementKind::kDefinition) << sql;
}

std::string decimal_in(const std::string& hex, int precision, int scale) {
  std::string text;
  append_decimal(text, from_hex(hex), precision, scale);
  return text;
}

TEST(PackedValues, DecimalsKeepTheirSignAndPlaces) {
  EXPECT_EQ(decimal_in("810dfb38d204d2", 14, 4), "1234567890.1234");
  EXPECT_EQ(decimal_in("7ef204c72dfb2d", 14, 4), "-1234567890.1234");
  EXPECT_EQ(decimal_in("8005", 3, 3), "0.005");
  EXPECT_EQ(decimal_in("80", 1, 0), "0");
}

TEST(PackedValues, ANegativeTimeBorrowsFromItsSeconds) {
  const TimeParts time = time_in(from_hex("7ffffeff"));
  EXPECT_EQ(std::tie(time.is_negative, time.second, time.micros), std::tuple(true, 1U, 10'000U));
}

TEST(BinaryJson, PrintsAsTheServerDoes) {
  EXPECT_EQ(json_text(from_hex("00"
                               "0200"
                               "1700"
                               "12000100"
                               "13000100"
                               "05ffff"
                               "0c1400"
                               "6162"
                               "02c3a9")),
            R"({"a": -1, "b": "é"})");
  EXPECT_EQ(json_text("\x0b" + little(std::bit_cast<std::uint64_t>(1e15), 8)), "1e15");
  EXPECT_EQ(json_text("\x0b" + little(std::bit_cast<std::uint64_t>(-100.0), 8)), "-100.0");
}

TEST(BinaryJson, RefusesAValueThatHoldsItself) {
  EXPECT_THAT([] { json_text(from_hex("0201000700020000")); },
              ThrowsMessage<Error>(HasSubstr("holds itself")));
}

}  // namespace
}  // namespace floodmark::mysql::binlog
