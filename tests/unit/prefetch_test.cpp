#include "data/prefetch.h"

#include <atomic>

#include "../throws.h"
#include "data/cells.h"

namespace floodmark {
namespace {

// Gives `count` batches of one row, and then does `then`.
class Counted : public BatchStream {
 public:
  enum class Then : std::uint8_t { kEnd, kFail, kHang };

  Counted(int count, Then then, std::atomic<int>& made) : left_(count), then_(then), made_(made) {}

  Batch next() override {
    if (left_-- > 0) {
      BatchBuilder batch({{"n", Type::integer(32)}});
      batch.column(0).append_integer(++made_);
      batch.end_row();
      return batch.finish();
    }
    if (then_ == Then::kFail) throw Error(ErrorKind::kSource, "broken");
    if (then_ == Then::kHang) interrupted_.wait(false);
    return nullptr;
  }

  void interrupt() override {
    interrupted_ = true;
    interrupted_.notify_all();
  }

 private:
  int left_;
  Then then_;
  std::atomic<int>& made_;
  std::atomic<bool> interrupted_ = false;
};

int drain(BatchStream& stream) {
  int batches = 0;
  while (stream.next()) ++batches;
  return batches;
}

TEST(Prefetch, GivesEveryBatchOfEveryInput) {
  std::atomic<int> made = 0;
  std::vector<std::unique_ptr<BatchStream>> inputs(3);
  for (auto& input : inputs) input = std::make_unique<Counted>(100, Counted::Then::kEnd, made);
  Prefetch prefetch(std::move(inputs));
  EXPECT_EQ(drain(prefetch), 300);
}

TEST(Prefetch, PassesOnAFailureRatherThanEnding) {
  std::atomic<int> made = 0;
  Prefetch prefetch(std::make_unique<Counted>(10, Counted::Then::kFail, made));
  EXPECT_THAT([&] { drain(prefetch); }, fails(ErrorKind::kSource, "broken"));
}

TEST(Prefetch, ReadsOnlyALittleAheadAndStopsWhenDestroyed) {
  for (const int count : {1, 1'000'000}) {
    std::atomic<int> made = 0;
    {
      Prefetch prefetch(std::make_unique<Counted>(count, Counted::Then::kHang, made));
      prefetch.next();
      std::this_thread::sleep_for(std::chrono::milliseconds(20));
    }
    EXPECT_LE(made, 34);
  }
}

}  // namespace
}  // namespace floodmark
