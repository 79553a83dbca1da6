#include "connectors/postgres/client/wire.h"

#include <poll.h>

#include <cstdlib>
#include <thread>

#include "base/failure.h"
#include "base/server_options.h"
#include "base/unreachable.h"

namespace floodmark::postgres {
namespace {

using Clock = std::chrono::steady_clock;
using Options = decltype(ServerAddress::options);

constexpr std::int64_t kLargeRead = 1 << 18;
constexpr std::int64_t kSmallRead = 1 << 12;
constexpr std::chrono::microseconds kCoalesceDelay{500};
// A wait checks for an interruption this often, and gives a late answer this long to arrive.
constexpr std::chrono::milliseconds kPollEvery{50};
constexpr std::chrono::milliseconds kGrace{1000};

Names known_options() {
  const std::unique_ptr<PQconninfoOption, decltype(&PQconninfoFree)> options(
      PQconninfoParse("", nullptr), PQconninfoFree);
  Names names;
  for (const PQconninfoOption* option = options.get();
       option != nullptr && option->keyword != nullptr; ++option) {
    names.emplace_back(option->keyword);
  }
  return names;
}

// Of two settings with one name the later wins, and an empty one leaves the choice to libpq.
Options connection_settings(const ServerAddress& address) {
  Options settings = {{"fallback_application_name", "floodmark"},
                      {"connect_timeout", std::getenv("PGCONNECT_TIMEOUT") != nullptr ? "" : "10"},
                      {"keepalives_idle", "30"},
                      {"keepalives_interval", "10"},
                      {"host", join(address.hosts, ",")},
                      {"port", join(address.ports, ",")},
                      {"user", address.user.value_or("")},
                      {"password", address.password.value_or("")},
                      {"dbname", address.database}};
  const Names known = known_options();
  Options given = address.options;
  if (const char* root = std::getenv("PGSSLROOTCERT");
      root != nullptr && root == std::string_view("system"))
    given.insert(given.begin(), {"sslrootcert", root});
  for (const auto& [name, value] : given) {
    // The name is not repeated: in a mistyped URI it may be part of the password.
    if (!contains(known, name))
      refuse("the URI has an option that PostgreSQL does not know.{}", suggestion(name, known));
    // OpenSSL would look for the system's certificates under the path where it was built.
    const bool means_system =
        name == "sslrootcert" && value == "system" && !trusted_authorities().empty();
    if (means_system) settings.insert(settings.begin(), {"sslmode", "verify-full"});
    settings.emplace_back(name, means_system ? trusted_authorities() : value);
  }
  settings.emplace_back("client_encoding", "UTF8");
  return settings;
}

std::string field(const PGresult* result, char code) {
  const char* value = PQresultErrorField(result, code);
  return value != nullptr ? value : "";
}

bool is_ready(int socket, int events, std::chrono::milliseconds within) {
  pollfd watched{socket, static_cast<decltype(pollfd::events)>(events), 0};
  return poll(&watched, 1, static_cast<int>(within.count())) > 0;
}

}  // namespace

Wire::Wire(const ServerAddress& address, Context context, ErrorKind kind,
           std::function<bool()> is_working)
    : context_(std::move(context)), kind_(kind), is_working_(std::move(is_working)) {
  const Options settings = connection_settings(address);
  std::vector<const char*> names;
  std::vector<const char*> values;
  for (const auto& [name, value] : settings) {
    names.push_back(name.c_str());
    values.push_back(value.c_str());
  }
  names.push_back(nullptr);
  values.push_back(nullptr);
  context_.cancel.throw_if_cancelled();
  connection_.reset(PQconnectdbParams(names.data(), values.data(), 0));
  if (PQstatus(get()) != CONNECTION_OK) {
    const std::string cause = PQerrorMessage(get());
    // libpq gives no code here. A server that turned down the login would do so again.
    const bool answered = contains(cause, "FATAL") && !contains(cause, "the database system") &&
                          !contains(cause, "too many");
    const std::string message =
        fmt::format("cannot connect to the {}: {}",
                    kind == ErrorKind::kSource ? "source" : "destination", cause);
    if (answered) throw Error(kind_, message);
    throw Unreachable(kind_, message);
  }
  PQsetNoticeProcessor(get(), [](void*, const char*) {}, nullptr);
  PQsetnonblocking(get(), 1);
}

std::string Wire::location() const {
  return fmt::format("postgresql://{}:{}/{}", PQhost(get()), PQport(get()), PQdb(get()));
}

ServerAddress Wire::pinned(ServerAddress address) const {
  address.options.insert(
      address.options.end(),
      {{"host", PQhost(get())}, {"hostaddr", PQhostaddr(get())}, {"port", PQport(get())}});
  return address;
}

// Takes one command's results, up to any COPY that it begins.
std::vector<Result> Wire::take_results() {
  std::vector<Result> results;
  for (bool ends = false; !ends;) {
    while (PQisBusy(get()) == 1) receive();
    Result next(PQgetResult(get()), PQclear);
    if (!next) break;
    const ExecStatusType status = PQresultStatus(next.get());
    ends = status == PGRES_COPY_IN || status == PGRES_COPY_OUT || status == PGRES_COPY_BOTH ||
           status == PGRES_PIPELINE_SYNC || PQstatus(get()) == CONNECTION_BAD;
    results.push_back(std::move(next));
  }
  return results;
}

void Wire::check_results(const std::vector<Result>& results) {
  if (results.empty()) fail_with(nullptr);
  for (const Result& result : results) {
    const ExecStatusType status = PQresultStatus(result.get());
    if (status == PGRES_FATAL_ERROR || status == PGRES_BAD_RESPONSE) fail_with(result.get());
  }
}

std::vector<Result> Wire::answers(int sent) {
  if (sent != 1) fail_with(nullptr);
  flush();
  std::vector<Result> results = take_results();
  check_results(results);
  return results;
}

Result Wire::answer(int sent) { return std::move(answers(sent).back()); }

Result Wire::describe(const std::string& sql) {
  constexpr std::size_t kCommands = 3;
  if (PQenterPipelineMode(get()) != 1 || PQsendPrepare(get(), "", sql.c_str(), 0, nullptr) != 1 ||
      PQsendDescribePrepared(get(), "") != 1 || PQpipelineSync(get()) != 1)
    fail_with(nullptr);
  flush();
  std::vector<Result> results;
  for (std::size_t i = 0; i < kCommands && PQstatus(get()) == CONNECTION_OK; ++i)
    std::ranges::move(take_results(), std::back_inserter(results));
  const bool is_whole = results.size() == kCommands && PQexitPipelineMode(get()) == 1;
  check_results(results);
  if (!is_whole) fail_with(nullptr);
  return std::move(results[1]);
}

std::string_view Wire::receive_copy() {
  char* bytes = nullptr;
  int length = PQgetCopyData(get(), &bytes, 1);
  if (length == 0 && PQconsumeInput(get()) == 1) length = PQgetCopyData(get(), &bytes, 1);
  // The server sends 8 kB at a time, and waking for each costs both sides more than the bytes do.
  if (length == 0 && bytes_received_ > kLargeRead) std::this_thread::sleep_for(kCoalesceDelay);
  for (; length == 0 && PQstatus(get()) == CONNECTION_OK; length = PQgetCopyData(get(), &bytes, 1))
    receive();
  bytes_received_ = length > 0 ? bytes_received_ + length : 0;
  message_.reset(bytes);
  if (length > 0) return {bytes, static_cast<std::size_t>(length)};
  answer(length == -1 ? 1 : 0);
  return {};
}

std::string_view Wire::poll_copy(std::chrono::milliseconds wait) {
  char* bytes = nullptr;
  int length = PQgetCopyData(get(), &bytes, 1);
  if (length == 0) {
    // The server sends each message by itself, and waking for each costs more than the bytes do.
    if (std::exchange(bytes_received_, 0) < kSmallRead) std::this_thread::sleep_for(kCoalesceDelay);
    if (is_ready(PQsocket(get()), POLLIN, wait)) PQconsumeInput(get());
    length = PQgetCopyData(get(), &bytes, 1);
  }
  message_.reset(bytes);
  bytes_received_ += std::max(length, 0);
  if (length >= 0 && (length > 0 || PQstatus(get()) == CONNECTION_OK))
    return {bytes, static_cast<std::size_t>(length)};
  answer(length == -1 ? 1 : 0);
  throw Error(kind_, fmt::format("{} ended the stream of its log.", location()),
              Persistence::kTransient);
}

void Wire::send_copy(std::string_view bytes) {
  // The server takes messages of up to 1 GB, and a row may span several.
  constexpr std::size_t kMessageBytes = std::size_t{1} << 18;
  for (std::size_t at = 0; at < bytes.size(); at += kMessageBytes) {
    const auto part = bytes.substr(at, kMessageBytes);
    if (PQputCopyData(get(), part.data(), static_cast<int>(part.size())) != 1) fail_with(nullptr);
    flush();
  }
}

void Wire::end_copy() { answer(PQputCopyEnd(get(), nullptr)); }

// The server may accept no more until its output has been read.
void Wire::flush() {
  int left = PQflush(get());
  for (; left == 1 && PQstatus(get()) == CONNECTION_OK; left = PQflush(get())) receive(true);
  if (left != 0) fail_with(nullptr);
}

// A closed connection is left for the caller to find, after the error that the server sent first.
void Wire::receive(bool or_send) {
  if (PQstatus(get()) != CONNECTION_OK) fail_with(nullptr);
  wait(or_send);
  if (PQconsumeInput(get()) == 0 && PQstatus(get()) == CONNECTION_OK) fail_with(nullptr);
}

void Wire::wait(bool or_send) {
  const int events = or_send ? POLLIN | POLLOUT : POLLIN;
  for (auto since = Clock::now(); !is_ready(PQsocket(get()), events, kPollEvery);) {
    if (interrupting_.exchange(false) || context_.cancel.cancelled()) {
      was_interrupted_ = true;
      send_cancel();
      if (is_ready(PQsocket(get()), events, kGrace)) return;
      context_.cancel.throw_if_cancelled();
      is_lost_ = true;
      throw Stalled(kind_, fmt::format("{} ignored a cancellation.", location()));
    }
    if (Clock::now() - since < context_.stall_timeout) continue;
    if (!is_working_() && !is_ready(PQsocket(get()), events, kGrace)) fail_stalled();
    since = Clock::now();
  }
}

void Wire::send_cancel() const {
  const std::unique_ptr<PGcancelConn, decltype(&PQcancelFinish)> request(PQcancelCreate(get()),
                                                                         PQcancelFinish);
  if (PQcancelStart(request.get()) != 1) return;
  const auto deadline = Clock::now() + kGrace;
  for (auto state = PGRES_POLLING_WRITING;
       (state == PGRES_POLLING_WRITING || state == PGRES_POLLING_READING) &&
       Clock::now() < deadline;) {
    if (is_ready(PQcancelSocket(request.get()), state == PGRES_POLLING_READING ? POLLIN : POLLOUT,
                 kPollEvery))
      state = PQcancelPoll(request.get());
  }
}

void Wire::fail_stalled() {
  is_lost_ = true;
  const std::chrono::duration<double> silence = context_.stall_timeout;
  throw Stalled(
      kind_,
      fmt::format(
          "{} has been silent for {} s, and shows no sign of working on the statement. If it is "
          "only slow, raise --stall-timeout; if it is a pooler, it may have too few connections.",
          location(), silence.count()));
}

void Wire::fail_with(const PGresult* result) {
  context_.cancel.throw_if_cancelled();
  const std::string& code = last_code_ = field(result, PG_DIAG_SQLSTATE);
  std::string message = field(result, PG_DIAG_MESSAGE_PRIMARY);
  if (message.empty()) message = PQerrorMessage(get());
  for (const char part : {PG_DIAG_MESSAGE_DETAIL, PG_DIAG_CONTEXT, PG_DIAG_MESSAGE_HINT}) {
    if (const std::string more = field(result, part); !more.empty())
      message += " (" + std::string(utf8_prefix(more, 300)) + ")";
  }
  if (kind_ == ErrorKind::kSource && contains(message, "row-level security")) {
    message +=
        ". If the rows that this role sees are all there should be, pass --source-is-complete.";
  }
  // An error with no code is libpq's own, which means that the connection failed.
  const bool lost = code.empty() || code.starts_with("08") || code.starts_with("57P");
  is_lost_ = is_lost_ || lost;
  const bool bad_data =
      kind_ == ErrorKind::kDestination && (code.starts_with("22") || code.starts_with("23"));
  const ErrorKind kind = code == "55P03" ? ErrorKind::kBusy : (bad_data ? ErrorKind::kData : kind_);
  throw Error(kind, fmt::format("{}: {}", location(), message),
              lost || code == "40001" || code == "40P01" ? Persistence::kTransient
                                                         : Persistence::kPermanent);
}

}  // namespace floodmark::postgres
