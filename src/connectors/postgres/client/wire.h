// A Wire is a libpq connection on which every wait ends in an answer, a cancellation or a stall.
#pragma once

#include <libpq-fe.h>

#include <atomic>
#include <functional>
#include <memory>

#include "base/uri.h"
#include "floodmark/context.h"
#include "floodmark/error.h"

namespace floodmark::postgres {

using Result = std::unique_ptr<PGresult, decltype(&PQclear)>;

// It serves one thread, apart from interrupt().
class Wire {
 public:
  // After each stall timeout of silence, `is_working` says whether to go on waiting.
  Wire(const ServerAddress& address, Context context, ErrorKind kind,
       std::function<bool()> is_working);

  const Context& context() const { return context_; }
  PGconn* get() const { return connection_.get(); }
  std::string location() const;
  // Returns `address`, narrowed to the server that this connection has reached.
  ServerAddress pinned(ServerAddress address) const;

  // Takes what a PQsend function returned, and gives the command's last result.
  Result answer(int sent);
  // The same, but gives every result.
  std::vector<Result> answers(int sent);
  // Returns a statement's columns without running it, in one round trip.
  Result describe(const std::string& sql);

  // These move a COPY's data. A message is valid until the next call, and is empty at the end.
  std::string_view receive_copy();
  // Serves a replication stream. Returns an empty message if none comes within `wait`, and fails as
  // transient if the stream ends.
  std::string_view poll_copy(std::chrono::milliseconds wait);
  void send_copy(std::string_view bytes);
  void end_copy();

  // Returns the SQLSTATE of the last failure.
  const std::string& last_code() const { return last_code_; }

  // Cancels the command that another thread is waiting for.
  void interrupt() { interrupting_ = was_interrupted_ = true; }
  bool was_interrupted() const { return was_interrupted_; }
  // Whether the connection failed in such a way that the server may still think it open.
  bool is_lost() const { return is_lost_; }

 private:
  std::vector<Result> take_results();
  void check_results(const std::vector<Result>& results);
  void flush();
  void receive(bool or_send = false);
  void wait(bool or_send);
  void send_cancel() const;
  [[noreturn]] void fail_stalled();
  [[noreturn]] void fail_with(const PGresult* result);

  Context context_;
  ErrorKind kind_;
  std::function<bool()> is_working_;
  std::unique_ptr<PGconn, decltype(&PQfinish)> connection_{nullptr, PQfinish};
  std::unique_ptr<char, decltype(&PQfreemem)> message_{nullptr, PQfreemem};
  std::int64_t bytes_received_ = 0;
  std::string last_code_;
  bool is_lost_ = false;
  std::atomic<bool> interrupting_ = false;
  std::atomic<bool> was_interrupted_ = false;
};

}  // namespace floodmark::postgres
