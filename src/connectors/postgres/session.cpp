#include "connectors/postgres/session.h"

#include <array>
#include <cstdlib>
#include <thread>

#include "core/failure.h"
#include "core/server_options.h"
#include "core/unreachable.h"

namespace floodmark::postgres {
namespace {

using Settings = std::vector<std::pair<std::string, std::string>>;

constexpr std::int64_t kLargeRead = 1 << 18;
constexpr std::chrono::microseconds kGathering{500};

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
Settings connection_settings(const ServerAddress& address) {
  Settings settings = {{"fallback_application_name", "floodmark"},
                       {"connect_timeout", std::getenv("PGCONNECT_TIMEOUT") != nullptr ? "" : "10"},
                       {"keepalives_idle", "30"},
                       {"keepalives_interval", "10"},
                       {"host", join(address.hosts, ",")},
                       {"port", join(address.ports, ",")},
                       {"user", address.user.value_or("")},
                       {"password", address.password.value_or("")},
                       {"dbname", address.database}};
  const Names known = known_options();
  for (const auto& [name, value] : address.options) {
    // The name is not repeated: in a mistyped URI it may be part of the password.
    if (!contains(known, name))
      refuse("the URI has an option that PostgreSQL does not know.{}", suggestion(name, known));
    // OpenSSL would look where it was built.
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

std::vector<Row> rows_of(const Result& result) {
  std::vector<Row> rows(PQntuples(result.get()));
  for (int row = 0; row < PQntuples(result.get()); ++row) {
    for (int column = 0; column < PQnfields(result.get()); ++column) {
      auto& value = rows[row].emplace_back();
      if (PQgetisnull(result.get(), row, column) == 0)
        value = PQgetvalue(result.get(), row, column);
    }
  }
  return rows;
}

}  // namespace

std::string session_settings(const Context& context, Purpose purpose) {
  // With row_security off, a policy that would hide a destination's rows is an error instead.
  return fmt::format(
      "SET TimeZone = 'UTC'; SET DateStyle = 'ISO, YMD'; SET IntervalStyle = 'postgres'; SET "
      "extra_float_digits = 3; SET bytea_output = 'hex'; SET lc_monetary = 'C'; SET "
      "standard_conforming_strings = on; SET idle_in_transaction_session_timeout = 0; SET "
      "lock_timeout = {}; SET {}",
      std::clamp<std::int64_t>(context.lock_timeout.count(), 1, INT32_MAX),
      purpose == Purpose::kWrite ? "row_security = off" : "default_transaction_read_only = on");
}

Session::Session(const ServerAddress& address, Context context, Purpose purpose)
    : context_(std::move(context)), kind_(error_kind(purpose)) {
  const Settings settings = connection_settings(address);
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
  if (PQstatus(connection_.get()) != CONNECTION_OK) {
    const std::string cause = PQerrorMessage(connection_.get());
    // libpq gives no code here. A server that turned down the login would do so again.
    const bool answered = contains(cause, "FATAL") && !contains(cause, "the database system") &&
                          !contains(cause, "too many");
    const std::string message =
        fmt::format("cannot connect to the {}: {}",
                    purpose == Purpose::kSource ? "source" : "destination", cause);
    if (answered) throw Error(kind_, message);
    throw Unreachable(kind_, message);
  }
  PQsetNoticeProcessor(connection_.get(), [](void*, const char*) {}, nullptr);
  cancel_.reset(PQgetCancel(connection_.get()));
  on_cancel_ = context_.cancel.on_cancel([this] { interrupt(); });
  configure(purpose);
}

void Session::configure(Purpose purpose) {
  constexpr int kOldestVersion = 140000;
  if (PQserverVersion(connection_.get()) < kOldestVersion) {
    fail(kind_, "{} is older than PostgreSQL 14, which floodmark needs.", location());
  }
  run(session_settings(context_, purpose));
  // So that the statement of a killed run ends and frees its locks. Only some platforms have it.
  run("DO $$BEGIN SET client_connection_check_interval = 500; EXCEPTION WHEN OTHERS THEN NULL; "
      "END$$");
}

std::string Session::location() const {
  return fmt::format("postgresql://{}:{}/{}", PQhost(connection_.get()), PQport(connection_.get()),
                     PQdb(connection_.get()));
}

Result Session::run(const std::string& sql) {
  context_.cancel.throw_if_cancelled();
  context_.trace(sql);
  return checked(PQexec(connection_.get(), sql.c_str()));
}

std::vector<Row> Session::query(const std::string& sql) { return rows_of(run(sql)); }

std::vector<Row> Session::query_often(const std::string& sql, const Names& values) {
  context_.cancel.throw_if_cancelled();
  if (context_.on_statement) context_.trace(with_values(sql, values));
  if (!prepared_.contains(sql)) {
    const std::string name = fmt::format("floodmark_{}", prepared_.size());
    checked(PQprepare(connection_.get(), name.c_str(), sql.c_str(), 0, nullptr));
    prepared_[sql] = name;
  }
  std::vector<const char*> texts;
  for (const std::string& value : values) texts.push_back(value.c_str());
  return rows_of(
      checked(PQexecPrepared(connection_.get(), prepared_[sql].c_str(),
                             static_cast<int>(texts.size()), texts.data(), nullptr, nullptr, 0)));
}

Result Session::describe(const std::string& sql) {
  checked(PQprepare(connection_.get(), "", sql.c_str(), 0, nullptr));
  return checked(PQdescribePrepared(connection_.get(), ""));
}

std::string_view Session::receive_copy() {
  char* bytes = nullptr;
  int length = PQgetCopyData(connection_.get(), &bytes, 1);
  if (length == 0 && PQconsumeInput(connection_.get()) == 1)
    length = PQgetCopyData(connection_.get(), &bytes, 1);
  if (length == 0) {
    // The server sends 8 kB at a time, and waking for each costs both sides more than the bytes do.
    if (bytes_received_ > kLargeRead) std::this_thread::sleep_for(kGathering);
    length = PQgetCopyData(connection_.get(), &bytes, 0);
  }
  bytes_received_ = length > 0 ? bytes_received_ + length : 0;
  message_.reset(bytes);
  if (length > 0) return {bytes, static_cast<std::size_t>(length)};
  if (length != -1) fail_with(nullptr);
  finish_command();
  return {};
}

void Session::send_copy(std::string_view bytes) {
  // The server takes messages of up to 1 GB, and a row may span several.
  constexpr std::size_t kMessageBytes = std::size_t{1} << 18;
  for (std::size_t at = 0; at < bytes.size(); at += kMessageBytes) {
    const auto part = bytes.substr(at, kMessageBytes);
    if (PQputCopyData(connection_.get(), part.data(), static_cast<int>(part.size())) != 1)
      fail_with(nullptr);
  }
}

void Session::end_copy() {
  if (PQputCopyEnd(connection_.get(), nullptr) != 1) fail_with(nullptr);
  finish_command();
}

void Session::finish_command() {
  checked(PQgetResult(connection_.get()));
  while (PGresult* more = PQgetResult(connection_.get())) checked(more);
}

bool Session::come_to_rest() {
  if (interrupted_) return false;
  if (PQtransactionStatus(connection_.get()) == PQTRANS_INTRANS) run("ROLLBACK");
  // It reads a farewell that came while the session was idle, and then the end of the stream.
  return PQconsumeInput(connection_.get()) == 1 && PQconsumeInput(connection_.get()) == 1 &&
         PQtransactionStatus(connection_.get()) == PQTRANS_IDLE;
}

void Session::interrupt() const {
  interrupted_ = true;
  std::array<char, 256> ignored{};
  PQcancel(cancel_.get(), ignored.data(), static_cast<int>(ignored.size()));
}

Result Session::checked(PGresult* raw) {
  Result result(raw, PQclear);
  const ExecStatusType status = PQresultStatus(raw);
  if (status == PGRES_FATAL_ERROR || status == PGRES_BAD_RESPONSE) fail_with(raw);
  return result;
}

void Session::fail_with(const PGresult* result) const {
  context_.cancel.throw_if_cancelled();
  const std::string code = field(result, PG_DIAG_SQLSTATE);
  std::string message = field(result, PG_DIAG_MESSAGE_PRIMARY);
  if (message.empty()) message = PQerrorMessage(connection_.get());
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
  const bool bad_data =
      kind_ == ErrorKind::kDestination && (code.starts_with("22") || code.starts_with("23"));
  const ErrorKind kind = code == "55P03" ? ErrorKind::kBusy : (bad_data ? ErrorKind::kData : kind_);
  throw Error(kind, fmt::format("{}: {}", location(), message),
              lost || code == "40001" || code == "40P01" ? Persistence::kTransient
                                                         : Persistence::kPermanent);
}

}  // namespace floodmark::postgres
