#include <rapidcheck.h>

#include "base/unreachable.h"
#include "memory_run.h"

namespace floodmark {
namespace {

const Names& failure_points() {
  static const Names points = {"after-lock", "after-write", "after-apply", "before-commit",
                               "after-commit"};
  return points;
}

Error dropped() { return {ErrorKind::kDestination, "it dropped.", Persistence::kTransient}; }

class Retrying : public MemoryRun {
 protected:
  Retrying() { request.strategy = kAppend; }

  template <typename Failure>
  void fail_at(const std::string& point, int times, const Failure& failure) {
    context.on_failure_point = [=, this](std::string_view reached) {
      if (reached == point && failures++ < times) throw Failure(failure);
    };
  }

  int failures = 0;
};

TEST_F(Retrying, AFailureAtAnyPointLoadsEachRowOnce) {
  for (const std::string& point : failure_points()) {
    dest = {};
    failures = 0;
    warnings.clear();
    fail_at(point, 1, dropped());
    const IngestReport report = load();
    EXPECT_EQ(dest.rows, source.rows) << point;
    EXPECT_EQ(dest.commits, 1) << point;
    EXPECT_EQ(report.rows.inserted, 3) << point;
    EXPECT_THAT(warnings, testing::ElementsAre("it dropped. Retry 1 of 5 in 0 ms.")) << point;
  }
}

TEST_F(Retrying, APermanentFailureIsNotRetried) {
  fail_at("after-apply", 1, Error(ErrorKind::kData, "bad."));
  EXPECT_THAT([this] { load(); }, fails(ErrorKind::kData, "bad."));
  EXPECT_FALSE(dest.exists);
}

TEST_F(Retrying, TheSixthFailureEndsTheRun) {
  fail_at("after-write", 99, dropped());
  EXPECT_THAT([this] { load(); }, fails(ErrorKind::kDestination, "it dropped."));
  EXPECT_EQ(failures, 6);
}

TEST_F(Retrying, ACommitThatCannotBeConfirmedIsReportedAsSuch) {
  fail_at("before-commit", 99, dropped());
  EXPECT_THAT([this] { load(); }, fails(ErrorKind::kDestination, "may or may not have landed"));
}

TEST_F(Retrying, AServerThatNeverAnsweredIsNotAskedAgain) {
  fail_at("after-lock", 99, Unreachable(ErrorKind::kDestination, "no answer."));
  EXPECT_THAT([this] { load(); }, fails(ErrorKind::kDestination, "no answer."));
  EXPECT_EQ(failures, 1);
}

TEST_F(Retrying, AStalledServerIsAskedOnceMore) {
  fail_at("after-lock", 99, Stalled(ErrorKind::kDestination, "silent."));
  EXPECT_THAT([this] { load(); }, fails(ErrorKind::kDestination, "silent."));
  EXPECT_EQ(failures, 2);
}

TEST_F(Retrying, EachStepThatCommitsRenewsTheRetries) {
  follow_cursor(kAppend);
  request.step = 1;
  for (std::int64_t id = 4; id <= 9; ++id) source.rows.push_back({id, 10 * id, 0});
  context.on_failure_point = [this](std::string_view point) {
    if (point == "after-write" && ++failures % 3 != 0) throw dropped();
  };
  EXPECT_EQ(load().commits, 9);
  EXPECT_EQ(dest.rows, source.rows);
}

TEST_F(Retrying, RandomFailuresAmidStepsLoseAndDoubleNothing) {
  follow_cursor(kAppend);
  source.key.clear();
  EXPECT_TRUE(rc::check([this] {
    source.rows.clear();
    dest = {};
    request.step = *rc::gen::inRange(1, 6);
    auto fates = *rc::gen::container<std::vector<int>>(rc::gen::inRange(0, 8));
    context.on_failure_point = [&fates](std::string_view /*point*/) {
      const int fate = fates.empty() ? 7 : fates.back();
      if (!fates.empty()) fates.pop_back();
      if (fate == 0) throw dropped();
      if (fate == 1) throw Error(ErrorKind::kCancelled, "killed.");
    };
    std::int64_t now = 0;
    for (int round = 0; round < 4; ++round) {
      for (int rows = *rc::gen::inRange(0, 5); rows > 0; --rows)
        source.rows.push_back({*rc::gen::inRange(0, 2), now += *rc::gen::inRange(0, 4), 0});
      try {
        load();
      } catch (const Error& error) {
        RC_ASSERT(error.kind() == ErrorKind::kCancelled || error.transient() ||
                  contains(error.what(), "may or may not"));
      }
    }
    fates.clear();
    load();
    std::ranges::sort(source.rows);
    std::ranges::sort(dest.rows);
    RC_ASSERT(dest.rows == source.rows);
  }));
}

}  // namespace
}  // namespace floodmark
