#include <rapidcheck.h>

#include <bit>
#include <cmath>

#include "../throws.h"
#include "data/cell_text.h"
#include "data/number_text.h"
#include "data/time_text.h"
#include "data/value_order.h"
#include "floodmark/window.h"

namespace floodmark {
namespace {

using enum ValueKind;

template <typename T>
T any() {
  return *rc::gen::resize(100, rc::gen::arbitrary<T>());
}

TEST(Text, EveryTimeReadsBackAsItself) {
  EXPECT_TRUE(rc::check([] {
    const auto ticks = std::max(any<std::int64_t>(), -kInfiniteTime);
    const auto days = std::max(any<std::int32_t>(), -kInfiniteDate);
    for (const std::int64_t per_second : {kMicrosPerSecond, kNanosPerSecond}) {
      RC_ASSERT(parse_timestamp(timestamp_text(ticks, per_second, true), per_second) == ticks);
    }
    RC_ASSERT(parse_date(date_text(days)) == days);
    const Interval interval = parse_interval(interval_text({days, -days, ticks}));
    RC_ASSERT(std::tuple(interval.months, interval.days, interval.nanos) ==
              std::tuple(days, -days, ticks));
  }));
}

TEST(Text, EveryFloatReadsBackAsItself) {
  EXPECT_TRUE(rc::check([] {
    const auto bits = any<std::uint64_t>();
    RC_PRE(!std::isnan(std::bit_cast<double>(bits)));
    RC_ASSERT(std::bit_cast<std::uint64_t>(parse_double(float_text(std::bit_cast<double>(bits)))) ==
              bits);
  }));
}

TEST(Text, DecimalsOrderAsNumbersDo) {
  EXPECT_TRUE(rc::check([](int a, int b) {
    RC_ASSERT((Decimal::parse(std::to_string(a) + "e-3") <
               Decimal::parse(std::to_string(b) + "00e-5")) == (a < b));
  }));
}

TEST(Text, KnownMomentsHaveTheirKnownNumbers) {
  EXPECT_EQ(parse_date("2000-03-01"), 11'017);
  EXPECT_EQ(parse_date("0001-12-31 BC"), -719'163);
  EXPECT_EQ(parse_timestamp("2025-03-01T15:45:00.5+05:45", kMicrosPerSecond),
            1'740'823'200'500'000);
  EXPECT_EQ(timestamp_text(-1, kMicrosPerSecond, false), "1969-12-31 23:59:59.999999");
}

TEST(Text, WhatATypeCannotHoldExactlyIsRejected) {
  for (const auto& [type, text] : std::vector<std::pair<std::string, std::string>>{
           {"smallint", "32768"},
           {"bigint", "9223372036854775808"},
           {"bigint", "1.5"},
           {"bigint", ""},
           {"double", "9007199254740993"},
           {"double", "1e999"},
           {"real", "0.123456789"},
           {"decimal(4,2)", "100"},
           {"decimal(4,2)", "0.001"},
           {"decimal(4,2)", "NaN"},
           {"decimal", "1e"},
           {"date", "2025-02-29"},
           {"date", "0000-00-00"},
           {"date", "2025-03-01 00:00:01"},
           {"timestamp", "2025-03-01 10:00:60"},
           {"timestamp", "2025-03-01 10:00:00.0000001"},
           {"time", "24:00:01"},
           {"uuid", "123"},
           {"boolean", "2"},
           {"json", "{"},
           {"text", "\xff"}}) {
    EXPECT_THROW(canonical_text(Type::parse(type), text), Error) << type << " " << text;
  }
}

TEST(Steps, MoveEachKindExactly) {
  const auto after = [](ValueKind kind, std::string_view from, std::string_view step) {
    return plus(Value::parse(kind, from), Step::parse(step))
        .value_or(Value::parse(kText, "out of range"))
        .text();
  };
  EXPECT_EQ(after(kInteger, "9007199254740992", "1"), "9007199254740993");
  EXPECT_EQ(after(kInteger, "9223372036854775807", "1"), "out of range");
  EXPECT_EQ(after(kDecimal, "-0.1", "0.30000000000000000001"), "0.20000000000000000001");
  EXPECT_EQ(after(kFloat, "1e300", "1"), "1.0000000000000002e+300");
  EXPECT_EQ(after(kDate, "2024-02-28", "2d"), "2024-03-01");
  EXPECT_EQ(after(kTimestampTz, "2025-03-01T00:00:00.000000001+01:00", "90m"),
            "2025-03-01 00:30:00.000000001+00:00");
}

TEST(Steps, OfTheWrongKindAreRefused) {
  EXPECT_THAT([] { check_step(Step::parse("2h"), kDate, "step"); }, is_refused("whole days"));
  EXPECT_THAT([] { check_step(Step::parse("0.5"), kInteger, "step"); }, is_refused("whole number"));
  EXPECT_THAT([] { check_step(1, kText, "step"); }, is_refused("this one is text"));
  EXPECT_THAT([] { Step::parse("1 month"); }, is_refused("neither a number nor a duration"));
}

TEST(Types, WideningHoldsBothAndCrossesNoFamily) {
  const auto widened = [](std::string_view a, std::string_view b) {
    const auto wide = widen(Type::parse(a), Type::parse(b));
    return wide && holds(*wide, Type::parse(a)) && holds(*wide, Type::parse(b)) ? to_string(*wide)
                                                                                : "none";
  };
  EXPECT_EQ(widened("int", "decimal(5,2)"), "decimal(12,2)");
  EXPECT_EQ(widened("bigint", "decimal(5,2)"), "decimal(21,2)");
  EXPECT_EQ(widened("decimal(9,1)", "decimal(5,4)"), "decimal(12,4)");
  EXPECT_EQ(widened("int", "real"), "double");
  EXPECT_EQ(widened("date", "timestamp"), "timestamp");
  EXPECT_EQ(widened("bigint", "double"), "none");
  EXPECT_EQ(widened("date", "timestamptz"), "none");
}

}  // namespace
}  // namespace floodmark
