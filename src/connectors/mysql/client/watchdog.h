// Notices when a blocking call on a socket has gone on for too long without any traffic. The client
// library has only a fixed timeout, which would cut off a busy server.
//
//   const auto waiting = watchdog.waiting();
//   mysql_real_query(...);
#pragma once

#include <atomic>
#include <chrono>
#include <condition_variable>
#include <cstdint>
#include <functional>
#include <mutex>
#include <thread>

namespace floodmark::mysql {

class Watchdog {
 public:
  // Called on the watchdog's thread after each `timeout` of silence. It must not throw. Its
  // argument tells whether the same call is still waiting, with no traffic.
  using OnSilence = std::function<void(const std::function<bool()>& is_still_silent)>;

  // Marks a blocking call for as long as it lives. It is cheap enough to make one for each row.
  class Waiting {
   public:
    explicit Waiting(std::atomic<std::uint64_t>& edges) : edges_(edges) { count_edge(); }
    Waiting(const Waiting&) = delete;
    Waiting& operator=(const Waiting&) = delete;
    ~Waiting() { count_edge(); }

   private:
    void count_edge() {
      edges_.store(edges_.load(std::memory_order_relaxed) + 1, std::memory_order_relaxed);
    }

    std::atomic<std::uint64_t>& edges_;
  };

  Watchdog(int socket, std::chrono::milliseconds timeout, OnSilence on_silence);
  Watchdog(const Watchdog&) = delete;
  Watchdog& operator=(const Watchdog&) = delete;
  ~Watchdog();

  // Call it from one thread at a time, and never nest it.
  [[nodiscard]] Waiting waiting() { return Waiting(edges_); }
  // Shuts the socket down, which ends any call on it. Safe from any thread.
  void disconnect() const;

 private:
  struct Progress {
    std::uint64_t edges = 0;
    std::uint64_t bytes = 0;

    bool operator==(const Progress&) const = default;
  };

  Progress progress() const;
  void watch(std::chrono::milliseconds timeout, const OnSilence& on_silence);

  int socket_;  // It is a duplicate, since the library closes its own when a call fails.
  std::atomic<std::uint64_t> edges_ = 0;  // Counts call starts and ends, so is odd in a call.
  std::mutex mutex_;
  std::condition_variable woken_;
  bool is_stopping_ = false;
  std::thread thread_;
};

}  // namespace floodmark::mysql
