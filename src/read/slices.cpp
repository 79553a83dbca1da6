#include "read/slices.h"

#include "base/failure.h"
#include "data/prefetch.h"

namespace floodmark {
namespace {

// Reads its slices one after another, and ends each with a batch of no rows.
class Lane : public BatchStream {
 public:
  Lane(ReadSnapshot& snapshot, Query query, Names slices, WireSchema columns)
      : snapshot_(snapshot),
        query_(std::move(query)),
        slices_(std::move(slices)),
        columns_(std::move(columns)) {}

  Batch next() override {
    if (!current_.is_open()) {
      if (taken_ == slices_.size()) return nullptr;
      query_.slice = slices_[taken_++];
      current_.set(snapshot_.read(query_, columns_));
    }
    while (Batch batch = current_.next()) {
      if (batch->num_rows() > 0) return batch;
    }
    return arrow::RecordBatch::Make(arrow::schema({}), 0, arrow::ArrayDataVector{});
  }

  void interrupt() override { current_.interrupt(); }

 private:
  ReadSnapshot& snapshot_;
  Query query_;
  Names slices_;
  WireSchema columns_;
  std::size_t taken_ = 0;
  CurrentStream current_;
};

// Deals the slices out to the lanes in turn, and takes them back in the same order.
class Lanes : public BatchStream {
 public:
  Lanes(ReadSnapshot& snapshot, std::vector<std::unique_ptr<ReadSnapshot>> forks,
        const Query& query, const Names& slices, const WireSchema& columns)
      : forks_(std::move(forks)) {
    const std::size_t count = forks_.size() + 1;
    for (std::size_t lane = 0; lane < count; ++lane) {
      Names dealt;
      for (std::size_t i = lane; i < slices.size(); i += count) dealt.push_back(slices[i]);
      lanes_.push_back(std::make_unique<Prefetch>(std::make_unique<Lane>(
          lane == 0 ? snapshot : *forks_[lane - 1], query, std::move(dealt), columns)));
    }
  }

  Batch next() override {
    while (Batch batch = lanes_[turn_ % lanes_.size()]->next()) {
      if (batch->num_rows() > 0) return batch;
      ++turn_;
    }
    return nullptr;
  }

  void interrupt() override {
    for (const auto& lane : lanes_) lane->interrupt();
  }

 private:
  std::vector<std::unique_ptr<ReadSnapshot>> forks_;
  std::vector<std::unique_ptr<Prefetch>> lanes_;
  std::size_t turn_ = 0;
};

}  // namespace

std::unique_ptr<BatchStream> read_sliced(ReadSnapshot& snapshot, const Query& query,
                                         const WireSchema& columns, std::size_t sessions,
                                         const Context& context) {
  ParallelReads* parallel = sessions > 1 ? snapshot.parallel() : nullptr;
  const Names slices = parallel != nullptr ? parallel->slices(query) : Names{};
  std::vector<std::unique_ptr<ReadSnapshot>> forks;
  try {
    while (forks.size() + 1 < std::min(sessions, slices.size())) forks.push_back(parallel->fork());
  } catch (const Error& error) {
    if (error.kind() == ErrorKind::kCancelled) throw;
    context.warn(fmt::format("reading on {} of {} connections: {}", forks.size() + 1, sessions,
                             error.what()));
  }
  if (forks.empty()) return snapshot.read(query, columns);
  return std::make_unique<Lanes>(snapshot, std::move(forks), query, slices, columns);
}

}  // namespace floodmark
