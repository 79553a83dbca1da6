#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <fstream>
#include <thread>

#include "database.h"

namespace floodmark {
namespace {

using enum ValueKind;

std::int64_t stored_number(HwmStore& store) {
  return std::stoll(store.get("n").value().value.value().text());
}

// Adds one to the mark n, trying again if someone else got there first.
void count_up(HwmStore& store) {
  while (true) {
    try {
      const std::int64_t seen = stored_number(store);
      return store.save({.name = "n", .value = seen + 1}, seen);
    } catch (const Error& error) {
      if (error.kind() != ErrorKind::kBusy) throw;
    }
  }
}

class Stores : public testing::TestWithParam<std::string> {
 protected:
  Stores() {
    if (GetParam() == "memory") {
      store_ = std::make_unique<MemoryHwmStore>();
    } else if (GetParam() == "yaml") {
      store_ = std::make_unique<YamlHwmStore>(folder_.path() / "marks");
    } else {
      store_ = std::make_unique<SqlHwmStore>(Connection(database_.emplace(GetParam()).uri()),
                                             "meta.marks");
    }
  }

  TemporaryFolder folder_;
  std::optional<TestDatabase> database_;
  std::unique_ptr<HwmStore> store_;
};

INSTANTIATE_TEST_SUITE_P(All, Stores,
                         testing::Values("memory", "yaml", "postgres", "sqlite", "duckdb"),
                         [](const auto& test) { return test.param; });

TEST_P(Stores, KeepAnObjectId) {
  const Value id = Value::parse(kObjectId, "65f0a1b2c3d4e5f601234567");
  store_->save({.name = "n", .value = id}, std::nullopt);
  EXPECT_EQ(store_->get("n").value().value, id);
}

TEST_P(Stores, GiveBackEveryKindOfMark) {
  const std::vector<Value> values = {Value(INT64_MIN),
                                     Value::parse(kDecimal, "0.10000000000000000000000001"),
                                     Value::parse(kFloat, "1e-300"),
                                     Value::parse(kDate, "0044-03-15 BC"),
                                     Value::parse(kTimestamp, "2025-03-01 10:00:00.000000001"),
                                     Value::parse(kTimestampTz, "2025-03-01T10:00Z"),
                                     Value::parse(kText, "null"),
                                     Value::parse(kText, ""),
                                     Value::parse(kText, "it's: \"名\"\n\\ #\x7f\u0085\u2028"),
                                     Value::parse(kOffsets, R"({"0":120})"),
                                     Value::parse(kFileList, R"(["a b"])")};
  const std::string name = "id#../it's@db";
  EXPECT_EQ(store_->get(name), std::nullopt);
  std::optional<Value> previous;
  for (const Value& value : values) {
    const Hwm mark{name, "a: b", "shop.orders", "~", value.kind(), value};
    store_->save(mark, std::exchange(previous, value));
    EXPECT_EQ(store_->get(name), mark) << value.text();
  }
}

TEST_P(Stores, KeepSimilarNamesApart) {
  for (const char* name : {"a#b", "a|b", "A#B"})
    store_->save({.name = name, .value = Value::parse(kText, name)}, std::nullopt);
  for (const char* name : {"a#b", "a|b", "A#B"})
    EXPECT_EQ(store_->get(name).value().value.value().text(), name);
}

TEST_P(Stores, LoseNoUpdateBetweenThreads) {
  store_->save({.name = "n", .value = 0}, std::nullopt);
  EXPECT_THAT([&] { store_->save({.name = "n", .value = 9}, std::nullopt); },
              fails(ErrorKind::kBusy, "has since made it 0"));
  {
    std::vector<std::jthread> threads(3);
    for (auto& thread : threads) {
      thread = std::jthread([this] {
        for (int i = 0; i < 5; ++i) count_up(*store_);
      });
    }
  }
  EXPECT_EQ(stored_number(*store_), 15);
}

TEST(SqlStore, ADamagedRowIsAnError) {
  const TestDatabase database("sqlite");
  SqlHwmStore store{Connection(database.uri())};
  store.save({.name = "n", .value = 1}, std::nullopt);
  database.run("UPDATE _floodmark_hwm SET value = 'one'");
  EXPECT_THAT([&] { store.get("n"); }, fails(ErrorKind::kData, "_floodmark_hwm"));
}

class YamlStore : public testing::Test {
 protected:
  // Starts a process that counts up `times` times.
  pid_t counter(int times) {
    const pid_t child = fork();
    if (child != 0) return child;
    for (int i = 0; i < times; ++i) count_up(store_);
    _exit(0);
  }

  std::string file_text() const {
    std::ifstream file(store_.file_of("n"));
    return {std::istreambuf_iterator<char>(file), {}};
  }

  TemporaryFolder folder_;
  YamlHwmStore store_{folder_.path()};
};

TEST_F(YamlStore, TwoProcessesLoseNoUpdateAndHistoryIsBounded) {
  store_.save({.name = "n", .value = 0}, std::nullopt);
  for (const pid_t child : {counter(100), counter(100)}) waitpid(child, nullptr, 0);
  EXPECT_EQ(stored_number(store_), 200);
  EXPECT_THAT(file_text(), testing::AllOf(testing::HasSubstr("value: 191\n"),
                                          testing::Not(testing::HasSubstr("value: 190\n"))));
}

TEST_F(YamlStore, SurvivesBeingKilledDuringASave) {
  store_.save({.name = "n", .value = 0}, std::nullopt);
  std::int64_t before = 0;
  for (int round = 0; round < 100; ++round) {
    const pid_t child = counter(1'000'000);
    std::this_thread::sleep_for(std::chrono::microseconds(100 * round));
    kill(child, SIGKILL);
    waitpid(child, nullptr, 0);
    count_up(store_);
    EXPECT_LT(std::exchange(before, stored_number(store_)), stored_number(store_));
  }
}

TEST_F(YamlStore, ADamagedFileIsAnErrorThatNamesIt) {
  store_.save({.name = "n", .value = 12345}, std::nullopt);
  const std::string whole = file_text();
  Lines damaged = {"[]",
                   "just text",
                   ", a: b",
                   whole + "---\n" + whole,
                   "- 1",
                   "\xff\xfe{",
                   "# floodmark marks, format 3\n" + whole,
                   "- {name: n, type: column_int, value: 1.5, modified_time: 2025-03-01}",
                   "- {name: other, type: column_int, value: 1, modified_time: 2025-03-01}"};
  for (std::size_t length = 0; length + 1 < whole.size(); ++length)
    damaged.push_back(whole.substr(0, length));
  for (const std::string& text : damaged) {
    std::ofstream(store_.file_of("n")) << text;
    EXPECT_THAT([&] { store_.get("n"); }, fails(ErrorKind::kData, store_.file_of("n"))) << text;
    EXPECT_THROW(store_.save({.name = "n", .value = 1}, std::nullopt), Error);
  }
}

TEST_F(YamlStore, TheLatestTimeCountsEvenIfItIsInTheFuture) {
  std::ofstream(store_.file_of("n"))
      << "- {name: n, type: column_int, value: 1, modified_time: '2025-03-01T10:00:00'}\n"
         "- {name: n, type: column_int, value: 2, modified_time: '2999-03-01T10:00:00'}\n";
  count_up(store_);
  EXPECT_EQ(stored_number(store_), 3);
}

TEST_F(YamlStore, OpensFilesWithAnyLineEnding) {
  for (const char* end : {"\n", "\r\n", "\r"}) {
    std::ofstream(store_.file_of("n"))
        << "\xef\xbb\xbf# floodmark marks, format 1" << end << "- name: n" << end << "  value: 7"
        << end << "  modified_time: 2025-03-01" << end << "  type: column_int" << end;
    EXPECT_EQ(stored_number(store_), 7);
  }
}

TEST_F(YamlStore, OpensAndContinuesOnetlsFiles) {
  std::filesystem::copy(TEST_DATA "/onetl", folder_.path());
  const std::string name = "id#shop.orders@postgresql://db.example:5432/shop";
  EXPECT_EQ(store_.get(name), (Hwm{name, "id", "shop.orders", "Größe: the orders", kInteger, 110}));
  EXPECT_EQ(store_.get("unset"), (Hwm{.name = "unset", .kind = kInteger}));
  for (const auto& [mark, value] : std::map<std::string, Value>{
           {"day", Value::parse(kDate, "2025-03-01")},
           {"naive", Value::parse(kTimestamp, "2025-03-01 10:00:00.123456")},
           {"zoned", Value::parse(kTimestampTz, "2025-03-01 10:00:00Z")},
           {"offsets", Value::parse(kOffsets, R"({"0":120,"1":7})")},
           {"files", Value::parse(kFileList, R"(["/inbox/a.csv"])")},
           {"modified", Value::parse(kFileTime, "2025-03-01 10:00:00Z")}}) {
    EXPECT_EQ(store_.get(mark).value().value, value) << mark;
  }
  store_.save({.name = name, .value = 111}, 110);
  EXPECT_EQ(store_.get(name).value().value, Value(111));
}

}  // namespace
}  // namespace floodmark
