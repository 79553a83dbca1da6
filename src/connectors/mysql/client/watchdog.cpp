#include "connectors/mysql/client/watchdog.h"

#include <fcntl.h>
#include <linux/tcp.h>
#include <netinet/in.h>
#include <sys/socket.h>
#include <unistd.h>

#include <system_error>

namespace floodmark::mysql {

Watchdog::Watchdog(int socket, std::chrono::milliseconds timeout, OnSilence on_silence)
    : socket_(fcntl(socket, F_DUPFD_CLOEXEC, 0)) {
  if (socket_ < 0)
    throw std::system_error(errno, std::generic_category(), "cannot watch a MySQL connection");
  thread_ = std::thread(&Watchdog::watch, this, timeout, std::move(on_silence));
}

Watchdog::~Watchdog() {
  {
    const std::scoped_lock lock(mutex_);
    is_stopping_ = true;
  }
  woken_.notify_one();
  thread_.join();
  close(socket_);
}

void Watchdog::disconnect() const { shutdown(socket_, SHUT_RDWR); }

// The bytes show that one large row is still on its way. A Unix socket does not count them.
Watchdog::Progress Watchdog::progress() const {
  tcp_info info{};
  socklen_t size = sizeof info;
  getsockopt(socket_, IPPROTO_TCP, TCP_INFO, &info, &size);
  return {edges_.load(), info.tcpi_bytes_acked + info.tcpi_bytes_received};
}

void Watchdog::watch(std::chrono::milliseconds timeout, const OnSilence& on_silence) {
  constexpr int kPollsPerTimeout = 8;
  const auto interval = std::max(timeout / kPollsPerTimeout, std::chrono::milliseconds(1));
  Progress last;
  int silent_polls = 0;
  std::unique_lock lock(mutex_);
  while (!woken_.wait_for(lock, interval, [this] { return is_stopping_; })) {
    const Progress now = progress();
    silent_polls = now == last && now.edges % 2 == 1 ? silent_polls + 1 : 0;
    last = now;
    if (silent_polls < kPollsPerTimeout) continue;
    silent_polls = 0;
    on_silence([&] { return progress() == now; });
  }
}

}  // namespace floodmark::mysql
