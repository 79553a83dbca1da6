#include "connectors/postgres/client/session.h"

#include "base/failure.h"

namespace floodmark::postgres {
namespace {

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

std::string activity_of(std::string_view tag) {
  return fmt::format("pg_catalog.pg_stat_activity WHERE application_name LIKE '% {}'", tag);
}

std::string parameter(const Wire& wire, const char* name) {
  const char* value = PQparameterStatus(wire.get(), name);
  return value != nullptr ? value : "";
}

}  // namespace

void Server::note_lost(const std::string& tag) {
  const std::scoped_lock lock(mutex_);
  lost_.push_back(tag);
}

Names Server::take_lost() {
  const std::scoped_lock lock(mutex_);
  return std::exchange(lost_, {});
}

Session::Session(std::shared_ptr<Server> server, const Context& context, Purpose purpose)
    : server_(std::move(server)),
      kind_(error_kind(purpose)),
      wire_(server_->address(), context, kind_, [this] { return is_working(); }) {
  configure(purpose);
  end_lost_sessions();
}

Session::~Session() {
  if (wire_.is_lost()) server_->note_lost(tag_);
}

void Session::configure(Purpose purpose) {
  constexpr int kOldestVersion = 140000;
  constexpr std::size_t kNameBytes = 40;
  if (PQserverVersion(wire_.get()) < kOldestVersion) {
    fail(kind_, "{} is older than PostgreSQL 14, which floodmark needs.", location());
  }
  Settings settings = transaction_settings(context(), purpose);
  const std::string name = parameter(wire_, "application_name");
  const std::string zone = parameter(wire_, "TimeZone");
  settings.emplace_back(
      "application_name",
      fmt::format("{} {}", name.empty() ? "floodmark" : utf8_prefix(name, kNameBytes), tag_));
  preamble_ = set_locally(settings);
  const std::string ask_process = "; SELECT pg_backend_pid()";
  // This makes a killed run's statement end and free its locks. Only some platforms support it.
  const std::string check = "; " + set_locally({{"client_connection_check_interval", "500"}});
  std::string process;
  try {
    process = cell(rows_of(send(preamble_ + check + ask_process)).at(0), 0);
    preamble_ += check;
  } catch (const Error& error) {
    if (error.transient() || error.kind() == ErrorKind::kCancelled) throw;
    process = cell(rows_of(send(preamble_ + ask_process)).at(0), 0);
  }
  // A pooler makes up the process id that it gives at the login, and may remember an older zone.
  is_direct_ = process == std::to_string(PQbackendPID(wire_.get()));
  if (is_direct_) default_zone() = zone;
  context().trace(preamble_);
}

// The tag shows only while our transaction is open, so a pooler's next client is never hit.
void Session::end_lost_sessions() {
  for (const std::string& tag : server_->take_lost()) {
    try {
      run("SELECT pg_terminate_backend(pid) FROM " + activity_of(tag));
    } catch (const Error& error) {
      // If this role may not end the session, the server must notice the loss itself.
      if (!error.transient() && error.kind() != ErrorKind::kCancelled) continue;
      server_->note_lost(tag);
      throw;
    }
  }
}

bool Session::is_working() {
  using namespace std::chrono_literals;
  constexpr int kMostRefusals = 30;
  Context brief = context();
  brief.stall_timeout = std::clamp<std::chrono::milliseconds>(brief.stall_timeout, 3s, 10s);
  ServerAddress address = wire_.pinned(server_->address());
  address.options.emplace_back("connect_timeout", std::to_string(brief.stall_timeout / 1s));
  // With track_activities off, the state is "disabled".
  const std::string sql = "SELECT FROM " + activity_of(tag_) +
                          " AND state !~ '^idle' AND wait_event_type IS DISTINCT FROM 'Client'";
  try {
    Wire other(address, brief, kind_, [] { return false; });
    return PQntuples(other.answer(PQsendQuery(other.get(), sql.c_str())).get()) > 0;
  } catch (const Error& error) {
    if (error.kind() == ErrorKind::kCancelled) throw;
    // A server that rejects the second connection is alive, so it may be working.
    return contains(error.what(), "FATAL") && ++refused_probes_ <= kMostRefusals;
  }
}

bool Session::is_idle() const { return PQtransactionStatus(wire_.get()) == PQTRANS_IDLE; }

Result Session::send(const std::string& sql) {
  return wire_.answer(PQsendQuery(wire_.get(), sql.c_str()));
}

// The statements of one message share a transaction, which a BEGIN among them keeps open.
std::vector<Result> Session::run_untraced(const std::string& sql) {
  context().cancel.throw_if_cancelled();
  // A message is parsed whole, before its settings can change what a backslash means.
  const bool needs_settings_first =
      is_idle() && contains(sql, "\\") && parameter(wire_, "standard_conforming_strings") != "on";
  if (needs_settings_first) {
    std::vector<Result> results;
    transact([&] { results = run_untraced(sql); });
    return results;
  }
  return wire_.answers(
      PQsendQuery(wire_.get(), (is_idle() ? preamble_ + "; " + sql : sql).c_str()));
}

Result Session::run(const std::string& sql) {
  context().trace(sql);
  return std::move(run_untraced(sql).back());
}

void Session::transact(const std::function<void()>& work) {
  if (!is_idle()) return work();
  send(preamble_ + "; BEGIN");
  try {
    work();
  } catch (const Error&) {
    if (PQtransactionStatus(wire_.get()) == PQTRANS_INERROR) send("ROLLBACK");
    throw;
  }
  send("COMMIT");
}

std::vector<Row> Session::query(const std::string& sql) { return rows_of(run(sql)); }

std::vector<std::vector<Row>> Session::query_all(const Bundle& bundle) {
  // A BEGIN must not share the transaction that a backslash may need.
  const auto has_backslash = [](const std::string& sql) { return contains(sql, "\\"); };
  if (!bundle.before.empty() && std::ranges::any_of(bundle.queries, has_backslash))
    return Queries::query_all(bundle);
  Names literals;
  for (const std::string& value : bundle.values) literals.push_back(dialect().text_literal(value));
  const std::string arguments = literals.empty() ? "" : "(" + join(literals) + ")";
  // A statement is known only once it has run. One whose message failed keeps its name.
  std::map<std::string, std::string> added;
  Names statements = {bundle.before};
  if (!bundle.before.empty()) context().trace(bundle.before);
  for (const std::string& sql : bundle.queries) {
    if (context().on_statement) context().trace(with_values(sql, bundle.values));
    // Behind a pooler, a prepared statement would stay with a connection that is not ours.
    if (!bundle.is_repeated || !is_direct_) {
      statements.push_back(with_values(sql, bundle.values));
      continue;
    }
    if (!prepared_.contains(sql)) {
      added[sql] = fmt::format("floodmark_{}", names_used_++);
      statements.push_back(fmt::format("PREPARE {} AS {}", added[sql], sql));
    }
    statements.push_back("EXECUTE " + (added.contains(sql) ? added : prepared_)[sql] + arguments);
  }
  statements.push_back(bundle.after);
  if (!bundle.after.empty()) context().trace(bundle.after);
  std::erase(statements, "");
  std::vector<std::vector<Row>> answers;
  for (const Result& result : run_untraced(join(statements, "; "))) {
    if (PQresultStatus(result.get()) == PGRES_TUPLES_OK) answers.push_back(rows_of(result));
  }
  prepared_.merge(added);
  answers.erase(answers.begin(), answers.end() - std::ssize(bundle.queries));
  return answers;
}

Result Session::run_binary(const std::string& sql, Oid type,
                           const std::vector<std::string_view>& values) {
  context().cancel.throw_if_cancelled();
  const std::vector<Oid> types(values.size(), type);
  const std::vector<int> formats(values.size(), 1);
  std::vector<const char*> starts;
  std::vector<int> lengths;
  for (const std::string_view value : values) {
    starts.push_back(value.empty() ? "" : value.data());
    lengths.push_back(static_cast<int>(value.size()));
  }
  return wire_.answer(PQsendQueryParams(wire_.get(), sql.c_str(), static_cast<int>(values.size()),
                                        types.data(), starts.data(), lengths.data(), formats.data(),
                                        0));
}

bool Session::reset() {
  if (wire_.was_interrupted()) return false;
  if (PQtransactionStatus(wire_.get()) == PQTRANS_INTRANS) run("ROLLBACK");
  // The first read takes any error that came while idle, and the second sees the socket close.
  return PQconsumeInput(wire_.get()) == 1 && PQconsumeInput(wire_.get()) == 1 && is_idle();
}

}  // namespace floodmark::postgres
