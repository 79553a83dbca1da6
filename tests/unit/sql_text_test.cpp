#include "../throws.h"
#include "base/secrets.h"
#include "base/sql_tokens.h"
#include "base/uri.h"
#include "connectors/postgres/client/dialect.h"
#include "sql/read/select_builder.h"
#include "sql/write/table_changes.h"
#include "transform/naming.h"

namespace floodmark {
namespace {

using testing::ElementsAre;
using testing::Pair;

std::string applied(const std::string& filter, const Edge& start, const Edge& stop) {
  return postgres::dialect().apply_window(
      filter, "id", {.type = Type::integer(32), .kind = ValueKind::kInteger}, {"id", start, stop});
}

TEST(ApplyWindow, GivesOnePartForEachEdgeThatIsSet) {
  EXPECT_EQ(applied("(a OR b)", {1, false}, {5, true}), "(a OR b) AND (id > 1) AND (id <= 5)");
  EXPECT_EQ(applied("", {1, true}, {5, false}), "(id >= 1) AND (id < 5)");
  EXPECT_EQ(applied("(a)", {}, {5, true}), "(a) AND (id <= 5)");
  EXPECT_EQ(applied("", {}, {}), "");
}

TEST(Select, QuotesNamesAndPassesSqlAsGiven) {
  const SelectBuilder builder(postgres::dialect(), Relation::parse("Shop.orders"),
                              {"user", "net-total"});
  EXPECT_EQ(builder.select({}), R"(SELECT * FROM "Shop"."orders")");
  EXPECT_EQ(
      builder.select({.columns = {"user", "net-total", "a-b AS c -- note"},
                      .where = "x OR y;",
                      .hint = "Seq"}),
      R"(SELECT /*+ Seq */ "user", "net-total", a-b AS c FROM "Shop"."orders" WHERE (x OR y))");
}

TEST(Select, BindsIntervalsOnlyInCode) {
  Relation relation = Relation::parse(
      R"(query:SELECT x::interval_start, E'\':interval_start', $q$:interval_end$q$, :interval_start::date, :interval_ends, :interval_end)");
  relation.interval_start = "2025-03-01T02:00+02:00";
  EXPECT_EQ(
      SelectBuilder(postgres::dialect(), relation, {}).select({}),
      R"(SELECT * FROM (SELECT x::interval_start, E'\':interval_start', $q$:interval_end$q$, )"
      R"('2025-03-01 00:00:00+00:00'::date, :interval_ends, 'infinity') floodmark_query)");
}

TEST(Lists, SplitOutsideBracketsAndQuotes) {
  EXPECT_THAT(split_list(R"(a, f(b, ','), "c,d", it's)"),
              ElementsAre("a", "f(b, ',')", R"("c,d")", "it's"));
}

TEST(TableDefinitions, ChangeInOneColumnsTypeOnly) {
  const std::string create =
      R"(CREATE TABLE t ([a b] DECIMAL(5, 2) NOT NULL, "c" CHECK (c IN (1, d)), d DOUBLE PRECISION))";
  EXPECT_EQ(with_column_type(create, "a b", "X"),
            R"(CREATE TABLE t ([a b] X NOT NULL, "c" CHECK (c IN (1, d)), d DOUBLE PRECISION))");
  EXPECT_EQ(
      with_column_type(create, "c", "X"),
      R"(CREATE TABLE t ([a b] DECIMAL(5, 2) NOT NULL, "c" X CHECK (c IN (1, d)), d DOUBLE PRECISION))");
  EXPECT_EQ(with_column_type(create, "d", "X"),
            R"(CREATE TABLE t ([a b] DECIMAL(5, 2) NOT NULL, "c" CHECK (c IN (1, d)), d X))");
}

TEST(Names, BecomeSnakeCase) {
  for (const auto& [name, converted] :
       std::vector<std::pair<std::string, std::string>>{{"MyColumn", "my_column"},
                                                        {"HTTPStatus", "http_status"},
                                                        {" net - total (€) ", "net_total_€"},
                                                        {"2nd", "_2nd"},
                                                        {"_id", "_id"},
                                                        {"Größe", "größe"}}) {
    EXPECT_EQ(snake_case(name), converted);
  }
}

TEST(Uris, AreReadAsLibpqAndSqlalchemyDo) {
  const Uri uri =
      Uri::parse("PostgreSQL+psycopg2://me%20too:p@ss:%2F@[::1]:1,%2Ftmp/my%20db?user=a@b&x=");
  const ServerAddress address = ServerAddress::parse(uri);
  EXPECT_EQ(uri.scheme, "postgresql");
  EXPECT_EQ(address.user, "me too");
  EXPECT_EQ(address.password, "p@ss:/");
  EXPECT_THAT(address.hosts, ElementsAre("::1", "/tmp"));
  EXPECT_THAT(address.ports, ElementsAre("1", ""));
  EXPECT_EQ(address.database, "my db");
  EXPECT_THAT(address.options, ElementsAre(Pair("user", "a@b"), Pair("x", "")));
}

TEST(Uris, HaveRelativePathsUnlessThereAreFourSlashes) {
  const auto here = std::filesystem::canonical(".");
  EXPECT_EQ(database_path(Uri::parse("sqlite:///a.db")), here / "a.db");
  EXPECT_EQ(database_path(Uri::parse("duckdb://a.duckdb")), here / "a.duckdb");
  EXPECT_EQ(database_path(Uri::parse("sqlite:////no/such/a.db")), "/no/such/a.db");
}

TEST(Secrets, AreMaskedWhereverAUriIsRepeated) {
  EXPECT_EQ(redact("table pg://me:a@b@host/x?Password=c&y=1 and password='d e' f"),
            "table pg://me:***@host/x?Password=***&y=1 and password='***' f");
}

}  // namespace
}  // namespace floodmark
