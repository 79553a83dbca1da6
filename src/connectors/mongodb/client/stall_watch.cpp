#include "connectors/mongodb/client/stall_watch.h"

#include <netdb.h>
#include <poll.h>

#include <span>
#include <vector>

#include "connectors/mongodb/client/document.h"

namespace floodmark::mongodb {
namespace {

using Clock = std::chrono::steady_clock;
using Stream = Owned<mongoc_stream_t>;

constexpr std::int32_t kPollMilliseconds = 100;
// After a cancellation, a server that answers at once still gets the rollback.
constexpr std::chrono::milliseconds kGraceAfterCancel{500};

// A socket whose waits go through a StallWatch. TLS, if any, lies on top of it.
struct WatchedSocket : mongoc_stream_t {
  Stream socket;
  StallWatch& watch;
  bool gave_up = false;

  static WatchedSocket& of(mongoc_stream_t* stream) { return *static_cast<WatchedSocket*>(stream); }

  // Calls `move` on what is left of the buffers until `wanted` bytes have been moved.
  template <typename Move>
  ssize_t transfer(std::span<mongoc_iovec_t> buffers, std::size_t wanted, int events,
                   std::int32_t timeout_ms, Move move) {
    std::vector<mongoc_iovec_t> copy(buffers.begin(), buffers.end());
    std::span<mongoc_iovec_t> left = copy;
    std::size_t total = 0;
    while (total < wanted && !left.empty()) {
      if (!watch.wait_for(socket.get(), events, timeout_ms)) {
        gave_up = true;
        errno = ETIMEDOUT;
        return -1;
      }
      const ssize_t moved = move(left);
      if (moved < 0) return -1;
      auto bytes = static_cast<std::size_t>(moved);
      total += bytes;
      for (; !left.empty() && bytes >= left[0].iov_len; left = left.subspan(1))
        bytes -= left[0].iov_len;
      if (!left.empty())
        left[0] = {static_cast<char*>(left[0].iov_base) + bytes, left[0].iov_len - bytes};
    }
    return static_cast<ssize_t>(total);
  }
};

// With a timeout of 0, the library polls for itself and wants no wait.
ssize_t read_watched(mongoc_stream_t* stream, mongoc_iovec_t* buffers, std::size_t count,
                     std::size_t least, std::int32_t timeout_ms) {
  WatchedSocket& self = WatchedSocket::of(stream);
  if (timeout_ms == 0) return mongoc_stream_readv(self.socket.get(), buffers, count, least, 0);
  return self.transfer({buffers, count}, std::max<std::size_t>(least, 1), POLLIN, timeout_ms,
                       [&self](std::span<mongoc_iovec_t> left) {
                         return mongoc_stream_readv(self.socket.get(), left.data(), 1, 1, 0);
                       });
}

ssize_t write_watched(mongoc_stream_t* stream, mongoc_iovec_t* buffers, std::size_t count,
                      std::int32_t timeout_ms) {
  WatchedSocket& self = WatchedSocket::of(stream);
  if (timeout_ms == 0) return mongoc_stream_writev(self.socket.get(), buffers, count, 0);
  return self.transfer(
      {buffers, count}, SIZE_MAX, POLLOUT, timeout_ms, [&self](std::span<mongoc_iovec_t> left) {
        return mongoc_stream_writev(self.socket.get(), left.data(), left.size(), 0);
      });
}

Stream watched(Stream socket, StallWatch& watch) {
  static constexpr auto kBase = [](mongoc_stream_t* stream) {
    return WatchedSocket::of(stream).socket.get();
  };
  mongoc_stream_t calls{};
  calls.destroy = [](mongoc_stream_t* stream) { delete &WatchedSocket::of(stream); };
  calls.close = [](mongoc_stream_t* stream) { return mongoc_stream_close(kBase(stream)); };
  calls.flush = [](mongoc_stream_t* stream) { return mongoc_stream_flush(kBase(stream)); };
  calls.readv = read_watched;
  calls.writev = write_watched;
  calls.get_base_stream = kBase;
  calls.check_closed = [](mongoc_stream_t* stream) {
    return mongoc_stream_check_closed(kBase(stream));
  };
  calls.timed_out = [](mongoc_stream_t* stream) { return WatchedSocket::of(stream).gave_up; };
  calls.should_retry = [](mongoc_stream_t* stream) {
    return !WatchedSocket::of(stream).gave_up && mongoc_stream_should_retry(kBase(stream));
  };
  return {new WatchedSocket{calls, std::move(socket), watch}, mongoc_stream_destroy};
}

Stream connect_to(const mongoc_host_list_t& host, std::int32_t timeout_ms, bson_error_t* error) {
  addrinfo wanted{};
  wanted.ai_family = host.family;
  wanted.ai_socktype = SOCK_STREAM;
  addrinfo* found = nullptr;
  const int code = getaddrinfo(static_cast<const char*>(host.host),
                               std::to_string(host.port).c_str(), &wanted, &found);
  const Owned<addrinfo> addresses(found, freeaddrinfo);
  std::string reason = gai_strerror(code);
  for (; found != nullptr; found = found->ai_next) {
    mongoc_socket_t* socket =
        mongoc_socket_new(found->ai_family, found->ai_socktype, found->ai_protocol);
    if (socket == nullptr) continue;
    Stream stream(mongoc_stream_socket_new(socket), mongoc_stream_destroy);
    const std::int64_t deadline = bson_get_monotonic_time() + std::int64_t{timeout_ms} * 1000;
    if (mongoc_socket_connect(socket, found->ai_addr, found->ai_addrlen, deadline) == 0)
      return stream;
    reason = std::generic_category().message(mongoc_socket_errno(socket));
  }
  bson_set_error(error, MONGOC_ERROR_STREAM, MONGOC_ERROR_STREAM_CONNECT, "%s: %s",
                 static_cast<const char*>(host.host_and_port), reason.c_str());
  return {nullptr, mongoc_stream_destroy};
}

mongoc_ssl_opt_t tls_options(const mongoc_uri_t* uri) {
  const auto text = [uri](const char* name) {
    return mongoc_uri_get_option_as_utf8(uri, name, nullptr);
  };
  const bool is_insecure = mongoc_uri_get_option_as_bool(uri, MONGOC_URI_TLSINSECURE, false);
  mongoc_ssl_opt_t options{};
  options.pem_file = text(MONGOC_URI_TLSCERTIFICATEKEYFILE);
  options.pem_pwd = text(MONGOC_URI_TLSCERTIFICATEKEYFILEPASSWORD);
  options.ca_file = text(MONGOC_URI_TLSCAFILE);
  options.weak_cert_validation =
      mongoc_uri_get_option_as_bool(uri, MONGOC_URI_TLSALLOWINVALIDCERTIFICATES, is_insecure);
  options.allow_invalid_hostname =
      mongoc_uri_get_option_as_bool(uri, MONGOC_URI_TLSALLOWINVALIDHOSTNAMES, is_insecure);
  return options;
}

mongoc_stream_t* try_to_open(const mongoc_uri_t* uri, const mongoc_host_list_t* host, void* watch,
                             bson_error_t* error) {
  const std::int32_t timeout_ms = mongoc_uri_get_option_as_int32(uri, MONGOC_URI_CONNECTTIMEOUTMS,
                                                                 MONGOC_DEFAULT_CONNECTTIMEOUTMS);
  Stream socket = connect_to(*host, timeout_ms, error);
  if (!socket) return nullptr;
  Stream plain = watched(std::move(socket), *static_cast<StallWatch*>(watch));
  if (!mongoc_uri_get_tls(uri)) return plain.release();

  const char* name = static_cast<const char*>(host->host);
  mongoc_ssl_opt_t options = tls_options(uri);
  Stream secure(mongoc_stream_tls_new_with_hostname(plain.get(), name, &options, 1),
                mongoc_stream_destroy);
  if (!secure) {
    bson_set_error(error, MONGOC_ERROR_STREAM, MONGOC_ERROR_STREAM_SOCKET,
                   "cannot use the URI's tlsCAFile, or its tlsCertificateKeyFile and password");
    return nullptr;
  }
  std::ignore = plain.release();  // The TLS stream owns it now.
  return mongoc_stream_tls_handshake_block(secure.get(), name, timeout_ms, error) ? secure.release()
                                                                                  : nullptr;
}

}  // namespace

void StallWatch::attach(mongoc_client_t* client) {
  mongoc_client_set_stream_initiator(client, open_stream, this);
}

// Once a server has answered, libmongoc before 1.25 may call this while it holds a lock, and then
// waits for ever on a failure (CDRIVER-4666). It gets a socket that fails when it is used instead.
mongoc_stream_t* StallWatch::open_stream(const mongoc_uri_t* uri, const mongoc_host_list_t* host,
                                         void* watch, bson_error_t* error) {
  StallWatch& self = *static_cast<StallWatch*>(watch);
  mongoc_stream_t* stream = try_to_open(uri, host, watch, error);
  self.has_connected_ = self.has_connected_ || stream != nullptr;
  if (stream != nullptr || !self.has_connected_) return stream;
  mongoc_socket_t* unconnected = mongoc_socket_new(AF_UNIX, SOCK_STREAM, 0);
  return unconnected == nullptr
             ? nullptr
             : watched(Stream(mongoc_stream_socket_new(unconnected), mongoc_stream_destroy), self)
                   .release();
}

bool StallWatch::wait_for(mongoc_stream_t* socket, int events, std::int32_t timeout_ms) {
  const auto start = Clock::now();
  for (auto last_activity = start;;) {
    mongoc_stream_poll_t poll{socket, events, 0};
    if (mongoc_stream_poll(&poll, 1, kPollMilliseconds) > 0) return true;
    const auto now = Clock::now();
    if (timeout_ms > 0 && now - start >= std::chrono::milliseconds(timeout_ms)) return false;
    if (context_.cancel.cancelled() && now - start >= kGraceAfterCancel) return false;
    if (now - last_activity < context_.stall_timeout) continue;
    // The command may have ended while the server was being asked about it.
    if (!is_busy_() && mongoc_stream_poll(&poll, 1, kPollMilliseconds) <= 0) {
      stalled_ = true;
      return false;
    }
    last_activity = Clock::now();
  }
}

}  // namespace floodmark::mongodb
