#pragma once

#include <deque>
#include <future>
#include <optional>
#include <thread>

namespace floodmark::files {

// These say how many pieces to work on at once: on every core, or beside a writer that needs half.
inline std::size_t width_alone() {
  return std::clamp<std::size_t>(std::thread::hardware_concurrency() + 1, 2, 6);
}
inline std::size_t width_beside_writer() {
  return std::clamp<std::size_t>(std::thread::hardware_concurrency() / 2, 1, 6);
}

// Works on a few pieces of a file at once, and gives the results in the pieces' order.
template <typename Piece, typename Result>
class InOrder {
 public:
  // `take` runs in the caller's thread, and returns nothing at the end.
  InOrder(std::size_t width, std::function<std::optional<Piece>()> take,
          std::function<Result(const Piece&)> work)
      : width_(width), take_(std::move(take)), work_(std::move(work)) {}

  std::optional<Result> next() {
    while (!ended_ && running_.size() < width_) {
      try {
        std::optional<Piece> piece = take_();
        ended_ = !piece;
        if (piece)
          running_.push_back(std::async(width_ > 1 ? std::launch::async : std::launch::deferred,
                                        work_, *std::move(piece)));
      } catch (...) {
        // The error is queued, so that one in an earlier piece is reported first.
        ended_ = true;
        std::promise<Result> failed;
        failed.set_exception(std::current_exception());
        running_.push_back(failed.get_future());
      }
    }
    if (running_.empty()) return std::nullopt;
    std::future<Result> first = std::move(running_.front());
    running_.pop_front();
    return first.get();
  }

 private:
  std::size_t width_;
  std::function<std::optional<Piece>()> take_;
  std::function<Result(const Piece&)> work_;
  bool ended_ = false;
  std::deque<std::future<Result>> running_;
};

}  // namespace floodmark::files
