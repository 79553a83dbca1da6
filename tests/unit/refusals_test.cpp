#include "memory_run.h"
#include "read/partitions.h"

namespace floodmark {
namespace {

class Refusals : public MemoryRun {
 protected:
  // The dry run refuses in the same words, and the table stays as it was.
  void expect_refusal(const std::string& words) {
    const MemoryTable before = dest;
    EXPECT_THAT([this] { dry_run(); }, is_refused(words));
    EXPECT_THAT([this] { load(); }, is_refused(words));
    EXPECT_EQ(dest.rows, before.rows);
    EXPECT_EQ(dest.states, before.states);
  }
};

TEST_F(Refusals, AMistakenRequestOpensNoSource) {
  using Change = std::function<void(IngestRequest&)>;
  const std::vector<std::pair<Change, std::string>> mistakes = {
      {[](auto& r) { r.incremental_key = "ts"; }, "--incremental-key needs a strategy"},
      {[](auto& r) { r.step = 5; }, "--step cannot be combined with replace"},
      {[](auto& r) { r.lookback = 5; }, "--lookback needs a cursor"},
      {[](auto& r) { r.scope = "id > 1"; }, "a scope narrows the deletes"},
      {[](auto& r) { r.max_deletes = "101%"; }, "--max-deletes takes a number"},
      {[](auto& r) { r.sql_limit = -1; }, "cannot be negative"},
      {[](auto& r) { r.strategy = kDeleteInsert; }, "needs a cursor to delete by"},
      {[](auto& r) { r.source_table = "query:SELECT 1"; }, "Give --dest-table"}};
  source.on_open = [] { FAIL() << "the source was opened"; };
  const IngestRequest sound = request;
  for (const auto& [change, words] : mistakes) {
    change(request = sound);
    expect_refusal(words);
  }
}

TEST_F(Refusals, CdcTakesNoFilter) {
  request.strategy = kCdc;
  request.where = "v > 0";
  expect_refusal("rows that are not read would look deleted");
}

TEST_F(Refusals, CdcNeedsASourceThatShowsEveryRow) {
  request.strategy = kCdc;
  source.full_scan = Wholeness::kNever;
  expect_refusal("Use upsert");
  source.full_scan = Wholeness::kIfVouched;
  expect_refusal("pass --source-is-complete");
  request.source_is_complete = true;
  EXPECT_EQ(load().rows.inserted, 3);
}

TEST_F(Refusals, MergeNeedsAKeyBeforeTheTableIsLocked) {
  request.strategy = kMerge;
  source.key.clear();
  expect_refusal("Give --primary-key");
  EXPECT_EQ(dest.locks, 0);
}

TEST_F(Refusals, AStrategyThatTheTableLacksNamesThoseItHas) {
  request.strategy = kMerge;
  dest.strategies = {kReplace, kAppend};
  expect_refusal("it is in memory. It can take: replace, append.");
}

TEST_F(Refusals, ATableIsNotLoadedIntoItself) {
  source_location = "memory://dest";
  expect_refusal("are both table t");
}

TEST_F(Refusals, TheDefaultStrategyDeletesOnlyWhatItLoaded) {
  dest = {.exists = true, .rows = {{9, 90, 0}}};
  expect_refusal("has rows that floodmark did not load");
  follow_cursor(kMerge);
  load();
  request.strategy.reset();
  request.incremental_key.clear();
  expect_refusal("was last loaded by merge");
}

TEST_F(Refusals, AppendDoesNotDoubleRowsThatHaveNoMark) {
  dest = {.exists = true, .rows = source.rows};
  follow_cursor(kAppend);
  expect_refusal("has rows but no mark from this source");
}

TEST_F(Refusals, AMarkIsNotUsedWithAnotherCursorOrFilter) {
  follow_cursor(kMerge);
  load();
  request.incremental_key = "id";
  expect_refusal("was made with another cursor (ts)");
  request.incremental_key = "ts";
  request.where = "v > 0";
  expect_refusal("was made with another filter (none)");
}

TEST_F(Refusals, HiddenTransactionsNeedALookback) {
  follow_cursor(kMerge);
  source.late_commit_risk = "it is a replica";
  expect_refusal("rows that commit late could be missed: it is a replica");
  request.lookback = 0;
  EXPECT_EQ(load().rows.inserted, 3);
}

TEST_F(Refusals, OnlyNumbersAndTimesAreCutIntoRanges) {
  source.cursor_kind = ValueKind::kObjectId;
  const auto opened = MemoryConnector(context, source_location, source).open_source({});
  EXPECT_THAT([&] { partition(*opened, {}, {.column = "id", .count = 2}); },
              is_refused("id cannot be cut into ranges"));
}

TEST_F(Refusals, TheCursorIsNotMasked) {
  follow_cursor(kMerge);
  request.mask = {"ts:hash"};
  expect_refusal("the mark would show its value");
}

TEST_F(Refusals, AMaskIsNotForgotten) {
  request.mask = {"v:round:10"};
  load();
  request.mask.clear();
  expect_refusal("this run would load it unmasked");
}

}  // namespace
}  // namespace floodmark
