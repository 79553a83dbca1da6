#include "connectors/drivers/watched_driver.h"

#include "base/failure.h"
#include "base/unreachable.h"
#include "connectors/drivers/call_thread.h"

namespace floodmark::drivers {
namespace {

using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;

// A second connection shows one of these states of the server.
enum class Activity : std::uint8_t {
  kNone,     // It does not answer, or is not running our statement.
  kAlive,    // It answers, but cannot tell what our session does.
  kWorking,  // It is running our statement.
};

// A server that is only known to be alive gets this many stall timeouts.
constexpr int kMaxTimeouts = 60;

class WatchedDriver : public Driver {
 public:
  // `asks` is false for the second connection, which never opens a third.
  WatchedDriver(OpenDriver open, const Settings& settings, const Context& context, Purpose purpose,
                bool asks)
      : Driver(settings, context, purpose), open_(open) {
    // A driver's cancellation may block too, so it has a token of its own.
    Context inner = context;
    inner.cancel = inner_cancel_;
    try {
      wait(thread_.post([=, held = held_] { held->driver = open(settings, inner, purpose); }));
      is_open_ = true;
      if (asks) identify();
    } catch (const Stalled& error) {
      close();
      throw Unreachable(error.kind(), error.what());
    } catch (...) {
      close();
      throw;
    }
  }
  ~WatchedDriver() override { close(); }

  std::string vendor() override { return vendor_; }
  std::int64_t execute(const std::string& sql) override {
    return call([sql](Driver& driver) { return driver.execute(sql); });
  }
  Result read(const std::string& sql) override {
    auto stream = std::make_shared<std::unique_ptr<BatchStream>>();
    auto rows = std::make_unique<Rows>(*this, stream);
    Schema columns = call([sql, stream](Driver& driver) {
      Result result = driver.read(sql);
      *stream = std::move(result.rows);
      return result.columns;
    });
    return {std::move(columns), std::move(rows)};
  }
  void begin() override {
    run([held = held_] { held->driver->begin(); });
  }
  void end(bool commits) override {
    run([held = held_, commits] { held->driver->end(commits); });
  }
  std::vector<TableName> tables(const std::string& name) override {
    return call([name](Driver& driver) { return driver.tables(name); });
  }
  Names primary_key(const TableName& table) override {
    return call([table](Driver& driver) { return driver.primary_key(table); });
  }
  std::optional<Names> cascades_from(const TableName& table) override {
    return call([table](Driver& driver) { return driver.cascades_from(table); });
  }

 private:
  // Only the call thread may change it.
  struct Held {
    std::unique_ptr<Driver> driver;
  };

  class Rows : public BatchStream {
   public:
    Rows(WatchedDriver& driver, std::shared_ptr<std::unique_ptr<BatchStream>> stream)
        : driver_(driver), stream_(std::move(stream)) {}
    ~Rows() override {
      driver_.clean_up([stream = stream_] { stream->reset(); });
    }

    Batch next() override {
      auto batch = std::make_shared<Batch>();
      driver_.run([stream = stream_, batch] { *batch = (*stream)->next(); }, &is_interrupted_);
      return *batch;
    }
    void interrupt() override { is_interrupted_ = true; }

   private:
    WatchedDriver& driver_;
    std::shared_ptr<std::unique_ptr<BatchStream>> stream_;
    std::atomic<bool> is_interrupted_ = false;
  };

  void identify() {
    // Not every driver can name its vendor, which does not matter if the URI names the dialect.
    try {
      vendor_ = call([](Driver& driver) { return driver.vendor(); });
    } catch (const Error& error) {
      if (error.transient() || settings().dialect.empty()) throw;
    }
    if (lower(vendor_) == "postgresql") backend_ = cell(query("SELECT pg_backend_pid()").at(0), 0);
    asks_ = true;
  }

  template <typename Call>
  std::invoke_result_t<Call, Driver&> call(Call driver_call) {
    auto result = std::make_shared<std::invoke_result_t<Call, Driver&>>();
    run([held = held_, result, driver_call = std::move(driver_call)] {
      *result = driver_call(*held->driver);
    });
    return std::move(*result);
  }

  void run(std::function<void()> work, const std::atomic<bool>* is_interrupted = nullptr) {
    context().cancel.throw_if_cancelled();
    if (thread_.is_abandoned()) fail_stalled(context().stall_timeout);
    wait(thread_.post(std::move(work)), is_interrupted);
  }

  // Releasing a statement or a connection may talk to the server too.
  void clean_up(std::function<void()> work) noexcept {
    const std::future<void> done = thread_.post(std::move(work));
    if (thread_.is_abandoned()) return;
    const bool is_cancelled = context().cancel.cancelled();
    const auto limit = is_cancelled ? kGrace : context().stall_timeout;
    if (done.wait_for(limit) == std::future_status::ready) return;
    // A database file must be closed before the process ends.
    is_embedded(vendor_) ? done.wait() : thread_.abandon();
  }

  void close() noexcept {
    clean_up([held = held_] { held->driver.reset(); });
  }

  void wait(std::future<void> done, const std::atomic<bool>* is_interrupted = nullptr) {
    const auto timeout = context().stall_timeout;
    auto heard = Clock::now();
    std::int64_t fetched = rows_fetched();
    for (int timeouts = 0; done.wait_for(20ms) != std::future_status::ready;) {
      if (context().cancel.cancelled() || (is_interrupted != nullptr && *is_interrupted))
        return interrupt(done);
      if (const std::int64_t now = rows_fetched(); now != std::exchange(fetched, now))
        heard = Clock::now();
      if (Clock::now() - heard < timeout) continue;
      const Activity activity = ask_server();
      heard = Clock::now();
      timeouts = activity == Activity::kWorking ? 0 : timeouts + 1;
      const bool is_over = activity == Activity::kNone || timeouts == kMaxTimeouts;
      if (is_over && done.wait_for(20ms) != std::future_status::ready) {
        // The server is told to stop, in case it does hear.
        cancel_call();
        thread_.abandon();
        fail_stalled(timeouts * timeout);
      }
    }
    done.get();
  }

  std::int64_t rows_fetched() const { return is_open_ ? held_->driver->fetched() : 0; }

  void cancel_call() const {
    std::thread([cancel = inner_cancel_] { cancel.cancel(); }).detach();
  }

  void interrupt(const std::future<void>& done) {
    cancel_call();
    if (done.wait_for(kGrace) != std::future_status::ready)
      is_embedded(vendor_) ? done.wait() : thread_.abandon();
    context().cancel.throw_if_cancelled();
    fail(ErrorKind::kCancelled, "the read of {} was interrupted.", location());
  }

  [[noreturn]] void fail_stalled(std::chrono::milliseconds silence) const {
    context().cancel.throw_if_cancelled();
    throw Stalled(error_kind(purpose()),
                  fmt::format("{} was silent for {} s, and showed no sign of working. If it is "
                              "only slow, raise --stall-timeout.",
                              location(), std::chrono::duration<double>(silence).count()));
  }

  Activity ask_server() {
    if (!asks_) return Activity::kNone;
    if (is_embedded(vendor_)) return Activity::kWorking;
    try {
      WatchedDriver other(open_, settings(), context(), purpose(), false);
      return backend_.empty() ? Activity::kAlive : ask_postgres(other);
    } catch (const Error& error) {
      return error.transient() ? Activity::kNone : Activity::kAlive;
    }
  }

  // Behind a pooler the statement may run in any backend of the same user.
  Activity ask_postgres(Driver& other) const {
    const std::vector<Row> busy = other.query(
        "SELECT pid, wait_event_type FROM pg_stat_activity WHERE state = 'active' AND usename = "
        "session_user AND datname = current_database() AND pid <> pg_backend_pid() AND "
        "wait_event_type IS DISTINCT FROM 'Client'");
    const bool is_ours = std::ranges::any_of(busy, [this](const Row& row) {
      return cell(row, 0) == backend_ && cell(row, 1) != "Lock";
    });
    if (is_ours) return Activity::kWorking;
    return busy.empty() ? Activity::kNone : Activity::kAlive;
  }

  // A cancelled call has this long to return.
  static constexpr std::chrono::milliseconds kGrace = 2s;

  OpenDriver open_;
  CancelToken inner_cancel_;
  std::shared_ptr<Held> held_ = std::make_shared<Held>();
  CallThread thread_;
  std::string vendor_;
  std::string backend_;  // This is the backend's pid, on PostgreSQL.
  bool is_open_ = false;
  bool asks_ = false;
};

}  // namespace

std::unique_ptr<Driver> open_watched(OpenDriver open, const Settings& settings,
                                     const Context& context, Purpose purpose) {
  return std::make_unique<WatchedDriver>(open, settings, context, purpose, true);
}

}  // namespace floodmark::drivers
