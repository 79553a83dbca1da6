#include "connectors/postgres/capture/replication.h"

#include "base/failure.h"
#include "base/lock_wait.h"
#include "base/unreachable.h"

namespace floodmark::postgres {
namespace {

using SteadyClock = std::chrono::steady_clock;

// The server gives up a consumer that is silent for wal_sender_timeout, which can be set very low.
constexpr std::chrono::milliseconds kStatusEvery{200};
constexpr std::string_view kObjectInUse = "55006";

[[noreturn]] void refuse_pooler() {
  refuse(
      "the source's address does not take replication connections, as a pooler's may not. Give the "
      "server's "
      "direct address in --source-uri.");
}

Wire connect_for_replication(ServerAddress address, const Context& context,
                             std::function<bool()> is_working) {
  address.options.emplace_back("replication", "database");
  try {
    return {address, context, ErrorKind::kSource, std::move(is_working)};
  } catch (const Error& error) {
    if (contains(error.what(), "unsupported startup parameter")) refuse_pooler();
    if (!contains(error.what(), "max_wal_senders")) throw;
    fail(ErrorKind::kBusy, "{} A run needs two replication connections. Raise max_wal_senders.",
         error.what());
  }
}

class SlotStream : public ChangeStream {
 public:
  SlotStream(const ServerAddress& address, const Context& context, StreamTerms terms)
      : connection_(address, context, context.lock_timeout),
        wire_(connection_.wire()),
        table_count_(terms.tables.size()),
        decoder_(std::move(terms.tables)) {
    PQsetNoticeProcessor(wire_.get(), note_warning, &skipped_publication_);
    const std::string start = fmt::format(
        "START_REPLICATION SLOT {} LOGICAL {} (proto_version '1', publication_names {}, binary "
        "'true')",
        dialect().quote(terms.slot), position_of(terms.start),
        enclose(dialect().quote(terms.publication), '\''));
    with_slot_errors(
        [&] { when_slot_is_free(wire_, terms.slot, [&] { connection_.run(start); }); });
    last_heard_ = SteadyClock::now();
  }

  bool poll(ChangeSink& sink, std::chrono::milliseconds wait) override {
    std::string_view bytes;
    with_slot_errors([&] { bytes = wire_.poll_copy(wait); });
    // Reading the clock for each message would cost as much as decoding it.
    if (bytes.empty() || ++unanswered_ % kMessagesPerLook == 0) listen(bytes.empty());
    if (bytes.empty()) return false;
    has_heard_ = true;
    if (std::exchange(skipped_publication_, false)) {
      for (std::size_t i = 0; i < table_count_; ++i)
        sink.lose(i, "the server found no publication for a part of its log");
    }
    MessageReader message(bytes);
    const auto type = message.take<char>();
    const auto lsn = message.take<Lsn>();
    if (type == 'w') {
      message.take_bytes(2 * sizeof(Lsn));
      decoder_.decode(message.rest(), sink);
    } else if (type != 'k') {
      fail(ErrorKind::kSource, "{} sent an unknown replication message.", wire_.location());
    } else if (!decoder_.is_in_transaction()) {
      received_ = std::max(received_, lsn);
      sink.reach(position_of(lsn));
    }
    return true;
  }

  void keep_alive() override {
    has_heard_ = true;
    if (SteadyClock::now() - last_status_ >= kStatusEvery) send_status(false);
  }

  void confirm(const LogPosition& position) override {
    confirmed_ = std::max(confirmed_, lsn_of(position));
    send_status(false);
  }

 private:
  static constexpr unsigned kMessagesPerLook = 64;

  // From version 18 on, the server drops the changes that predate the publication, with only this
  // warning.
  static void note_warning(void* skipped, const char* message) {
    if (contains(message, "publication")) *static_cast<bool*>(skipped) = true;
  }

  // A lost slot or a missing publication is put right by the next attempt, which looks at both.
  template <typename Call>
  void with_slot_errors(Call call) {
    try {
      call();
    } catch (const Error& error) {
      const std::string& code = wire_.last_code();
      if (error.kind() != ErrorKind::kSource ||
          (code != "55000" && code != "42704" && code != "58P01"))
        throw;
      throw Error(error.kind(), error.what(), Persistence::kTransient);
    }
  }

  // A server that is decoding a large transaction may say nothing until half its own timeout has
  // passed.
  void listen(bool is_idle) {
    const auto now = SteadyClock::now();
    if (std::exchange(has_heard_, false)) last_heard_ = now;
    if (now - last_heard_ > wire_.context().stall_timeout)
      throw Stalled(
          ErrorKind::kSource,
          fmt::format("{} has stopped sending its log. If it is only slow, raise --stall-timeout.",
                      wire_.location()));
    if (now - last_status_ >= kStatusEvery) send_status(is_idle);
  }

  void send_status(bool wants_reply) {
    std::string status = "r";
    for (const Lsn field : {std::max(received_, confirmed_), confirmed_, confirmed_, Lsn{0}}) {
      for (int shift = 56; shift >= 0; shift -= 8) status += static_cast<char>(field >> shift);
    }
    wire_.send_copy(status + static_cast<char>(wants_reply));
    last_status_ = SteadyClock::now();
  }

  bool skipped_publication_ = false;
  Replication connection_;
  Wire& wire_;
  std::size_t table_count_;
  PgOutput decoder_;
  Lsn received_ = 0;
  Lsn confirmed_ = 0;
  SteadyClock::time_point last_status_;
  SteadyClock::time_point last_heard_;
  unsigned unanswered_ = 0;
  bool has_heard_ = false;
};

}  // namespace

Replication::Replication(ServerAddress address, const Context& context,
                         std::chrono::milliseconds patience)
    : patience_(patience), wire_(connect_for_replication(std::move(address), context, [this] {
        return SteadyClock::now() < deadline_;
      })) {
  try {
    const Row identity = run("IDENTIFY_SYSTEM");
    system_ = cell(identity, 0);
    timeline_ = cell(identity, 1);
  } catch (const Error&) {
    if (wire_.last_code() == "42601") refuse_pooler();
    throw;
  }
  // The keepalives make the server free the slot and its lock if this machine vanishes. Its own
  // timeout is also how often it answers while it is busy, so that must be below ours.
  run(
      fmt::format("SET lock_timeout = {}; SET statement_timeout = 0; SET "
                  "idle_in_transaction_session_timeout = 0; SET "
                  "idle_session_timeout = 0; SET tcp_keepalives_idle = 20; SET "
                  "tcp_keepalives_interval = 5; SET "
                  "tcp_keepalives_count = 3; SET wal_sender_timeout = {}",
                  std::clamp<std::int64_t>(patience.count(), 1, INT32_MAX),
                  std::clamp<std::int64_t>(context.stall_timeout.count(), 1000, 60'000)));
}

Row Replication::run(const std::string& command) {
  wire_.context().cancel.throw_if_cancelled();
  wire_.context().trace(command);
  deadline_ = SteadyClock::now() + 2 * patience_;
  const Result result = wire_.answer(PQsendQuery(wire_.get(), command.c_str()));
  Row row;
  for (int i = 0; PQntuples(result.get()) > 0 && i < PQnfields(result.get()); ++i)
    row.emplace_back(PQgetvalue(result.get(), 0, i));
  return row;
}

void when_slot_is_free(Wire& wire, const std::string& slot, const std::function<void()>& command) {
  for (LockWait wait(wire.context());;) {
    try {
      return command();
    } catch (const Error& error) {
      if (error.kind() != ErrorKind::kSource || wire.last_code() != kObjectInUse) throw;
    }
    wait.pause([&slot] { return fmt::format("the slot {} is in use by another program", slot); });
  }
}

std::unique_ptr<ChangeStream> open_stream(const ServerAddress& address, const Context& context,
                                          StreamTerms terms) {
  return std::make_unique<SlotStream>(address, context, std::move(terms));
}

}  // namespace floodmark::postgres
