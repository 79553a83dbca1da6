#include "memory_run.h"

namespace floodmark {
namespace {

using testing::ElementsAre;
using testing::UnorderedElementsAreArray;

class Planning : public MemoryRun {
 protected:
  Planning() { follow_cursor(kMerge); }
};

TEST_F(Planning, NothingIsLockedReadOrWritten) {
  EXPECT_EQ(dry_run().mark, Value(30));
  EXPECT_EQ(source.rows_read, 0);
  EXPECT_EQ(dest.locks, 0);
  EXPECT_EQ(dest.commits, 0);
}

TEST_F(Planning, AFirstRunReadsUpToTheGreatestCursorAndTheRowsWithNone) {
  EXPECT_THAT(planned_reads(), ElementsAre("(, 30] or NULL"));
}

TEST_F(Planning, ALaterRunReadsTheRowsAtTheMarkAndThoseAbove) {
  load();
  EXPECT_THAT(planned_reads(), ElementsAre("[30, 30] or NULL"));
  source.rows.push_back({4, 45, 0});
  EXPECT_THAT(planned_reads(), ElementsAre("[30, 30] or NULL", "(30, 45]"));
}

TEST_F(Planning, AnOpenBoundaryReadsOnlyAboveTheMark) {
  request.cursor_boundary = CursorBoundary::kOpen;
  load();
  source.rows.push_back({4, 45, 0});
  EXPECT_THAT(planned_reads(), ElementsAre("(30, 45]"));
}

TEST_F(Planning, ALookbackReachesBelowTheMarkButNotBelowTheFirstRunsStart) {
  request.interval_start = "15";
  load();
  request.lookback = 5;
  EXPECT_THAT(planned_reads(), ElementsAre("[25, 30] or NULL"));
  request.lookback = 100;
  EXPECT_THAT(planned_reads(), ElementsAre("[15, 30] or NULL"));
}

TEST_F(Planning, ATransactionThatCommitsBelowTheMarkIsRead) {
  load();
  source.open_transactions = {{"slow"}};
  source.rows.push_back({5, 50, 0});
  load();
  source.open_transactions.clear();
  source.rows.push_back({4, 40, 0});
  EXPECT_THAT(planned_reads(), ElementsAre("[30, 50] or NULL"));
  EXPECT_EQ(load().rows.inserted, 1);
  EXPECT_THAT(planned_reads(), ElementsAre("[50, 50] or NULL"));
}

TEST_F(Planning, ABackfillReadsItsIntervalAndLeavesTheMark) {
  load();
  request.interval_start = "10";
  request.interval_end = "20";
  EXPECT_THAT(planned_reads(), ElementsAre("[10, 20]"));
  EXPECT_EQ(load().mark, Value(30));
}

TEST_F(Planning, StepsCommitOneByOneAndSkipAGap) {
  source.rows.push_back({4, 1'000'000, 0});
  request.step = 10;
  const IngestReport report = load();
  EXPECT_EQ(report.commits, 3);
  EXPECT_EQ(report.mark, Value(1'000'000));
  EXPECT_EQ(dest.rows, source.rows);
}

TEST_F(Planning, ALimitTakesTheLowestCursorsWithTheirTies) {
  source.rows.push_back({4, 20, 0});
  request.sql_limit = 2;
  EXPECT_EQ(load().rows.inserted, 3);
  EXPECT_EQ(load().rows.inserted, 1);
}

TEST_F(Planning, ASourceThatWentBackIsReadAgain) {
  load();
  source.rows = {{1, 10, 0}, {2, 15, 7}};
  EXPECT_THAT(planned_reads(), ElementsAre("(, 15] or NULL"));
  const IngestReport report = load();
  EXPECT_EQ(report.rows.updated, 1);
  EXPECT_EQ(report.mark, Value(15));
}

TEST_F(Planning, AMarkDoesNotOutliveTheTablesRows) {
  load();
  dest.rows.clear();
  load();
  EXPECT_EQ(dest.rows, source.rows);
}

TEST_F(Planning, AppendAddsALateRowAtTheMarkAndNoOtherTwice) {
  follow_cursor(kAppend);
  source.key.clear();
  load();
  source.rows.insert(source.rows.end(), {{3, 30, 0}, {4, 30, 0}});
  EXPECT_EQ(load().rows.inserted, 2);
  EXPECT_THAT(dest.rows, UnorderedElementsAreArray(source.rows));
}

TEST_F(Planning, EachSourceHasItsOwnMark) {
  load();
  source_location = "memory://other";
  source.rows = {{7, 5, 0}};
  EXPECT_EQ(load().mark, Value(5));
  source_location = "memory://source";
  source.rows = {{3, 30, 0}};
  EXPECT_THAT(planned_reads(), ElementsAre("[30, 30] or NULL"));
}

}  // namespace
}  // namespace floodmark
