#include "connectors/mysql/client/session.h"

#include <dlfcn.h>
#include <mysqld_error.h>

#include <mariadb_rpl.h>
#include "base/failure.h"
#include "base/lock_wait.h"
#include "base/unreachable.h"
#include "data/number_text.h"

namespace floodmark::mysql {
namespace {

// The login methods are plugins beside the library, wherever that has been put.
std::string plugin_folder() {
  Dl_info library{};
  if (dladdr(reinterpret_cast<void*>(&mysql_real_connect), &library) == 0) return "";
  const auto folder = std::filesystem::path(library.dli_fname).parent_path() / "plugin";
  std::error_code ignored;
  return std::filesystem::is_directory(folder, ignored) ? folder : "";
}

unsigned connect_seconds(const Settings& settings, const Context& context) {
  constexpr std::int64_t kDefault = 10;
  if (settings.connect_seconds > 0) return settings.connect_seconds;
  return static_cast<unsigned>(std::clamp<std::int64_t>(
      std::chrono::ceil<std::chrono::seconds>(context.stall_timeout).count(), 1, kDefault));
}

// Takes a row of the process list. A session that waits for the network is not working.
bool is_working(const Row& process) {
  const std::string state = lower(cell(process, 1));
  return cell(process, 0) != "Sleep" && cell(process, 0) != "Binlog Dump" &&
         !state.ends_with(" client") && !state.ends_with(" net");
}

}  // namespace

Session::Session(Settings settings, Context context, Purpose purpose, Bare /*bare*/)
    : settings_(std::move(settings)),
      context_(std::move(context)),
      purpose_(purpose),
      location_(fmt::format("mysql://{}/{}",
                            settings_.socket.empty() ? settings_.endpoint.text() : settings_.socket,
                            settings_.database)) {
  context_.cancel.throw_if_cancelled();
  connect();
  watchdog_ = std::make_unique<Watchdog>(
      mysql_get_socket(connection_.get()), context_.stall_timeout,
      [this](const std::function<bool()>& is_still_silent) { on_silence(is_still_silent); });
  on_cancel_ = context_.cancel.on_cancel([this] { interrupt(); });
}

// A pooler such as ProxySQL pins a server connection to a client that sets a user variable, and
// resets it afterwards. So one is set before anything that must not reach other clients.
Session::Session(const Settings& settings, Context context, Purpose purpose)
    : Session(settings, std::move(context), purpose, Bare{}) {
  execute("SET @floodmark_zone = @@time_zone");
  const auto number = [this](const std::string& sql) {
    return try_parse_integer(cell(query(fmt::format("SELECT {} LIMIT 1", sql)).at(0), 0));
  };
  execute("SET NAMES utf8mb4 COLLATE utf8mb4_general_ci");
  id_ = number("CONNECTION_ID() + 0").value_or(0);
  try {
    holds_lock_ = number(fmt::format("GET_LOCK('{}', 0)", lock_name_)) == 1;
  } catch (const ServerError& error) {
    // Some Galera clusters have no named locks, and can be read all the same.
    if (error.transient()) throw;
  }
}

std::string Session::handle() const { return fmt::format("IS_USED_LOCK('{}')", lock_name_); }

void Session::kill(const std::string& handle) {
  try {
    execute("KILL " + handle);
  } catch (const ServerError& error) {
    if (error.code() != ER_NO_SUCH_THREAD) throw;
  }
}

// Asks the server, on a second connection, whether it is running this session's statement.
void Session::on_silence(const std::function<bool()>& is_still_silent) {
  const auto give_up = [&] {
    if (!is_still_silent()) return false;
    has_stalled_ = true;
    interrupt();
    return true;
  };
  // Behind a load balancer, a new connection may reach another server.
  constexpr int kAttempts = 5;
  try {
    for (int attempt = 0; id_ != 0 && attempt < kAttempts; ++attempt) {
      Session other(settings_, context_, purpose_, Bare{});
      const std::vector<Row> found = other.query(fmt::format(
          "SELECT command, state FROM information_schema.processlist WHERE id = {} LIMIT 1",
          holds_lock_ ? handle() : std::to_string(id_)));
      if (found.empty()) continue;
      if (!is_working(found[0]) && give_up()) other.kill(handle());
      return;
    }
  } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): no work was seen.
  }
  give_up();
}

void Session::connect() {
  connection_.reset(mysql_init(nullptr));
  MYSQL* mysql = connection_.get();
  const auto set_text = [mysql](mysql_option option, const std::string& value) {
    if (!value.empty()) mysql_options(mysql, option, value.c_str());
  };
  const auto set = [mysql](mysql_option option, auto value) {
    mysql_options(mysql, option, &value);
  };
  const unsigned seconds = connect_seconds(settings_, context_);
  set(MYSQL_OPT_LOCAL_INFILE, 0U);  // Otherwise the server could ask for any local file.
  set(MYSQL_OPT_CONNECT_TIMEOUT, seconds);
  set(MYSQL_OPT_PROTOCOL, settings_.socket.empty() ? MYSQL_PROTOCOL_TCP : MYSQL_PROTOCOL_SOCKET);
  set(MYSQL_OPT_MAX_ALLOWED_PACKET, std::size_t{1} << 30);
  set_text(MYSQL_SET_CHARSET_NAME, "utf8mb4");
  set_text(MYSQL_PLUGIN_DIR, plugin_folder());
  set(MYSQL_OPT_SSL_VERIFY_SERVER_CERT, static_cast<my_bool>(settings_.tls == TlsMode::kVerified));
  set(MYSQL_OPT_SSL_ENFORCE, static_cast<my_bool>(settings_.tls != TlsMode::kDisabled));
  set_text(MYSQL_OPT_SSL_CA, settings_.authority);
  set_text(MYSQL_OPT_SSL_CERT, settings_.certificate);
  set_text(MYSQL_OPT_SSL_KEY, settings_.key);
  const std::string failure = fmt::format("cannot connect to the {}: ",
                                          purpose_ == Purpose::kSource ? "source" : "destination");
  const auto started = std::chrono::steady_clock::now();
  if (mysql_real_connect(
          mysql, settings_.endpoint.host.c_str(),
          settings_.user ? settings_.user->c_str() : nullptr, settings_.password.c_str(),
          settings_.database.empty() ? nullptr : settings_.database.c_str(),
          static_cast<unsigned>(parse_integer(settings_.endpoint.port)),
          settings_.socket.empty() ? nullptr : settings_.socket.c_str(), 0) == nullptr) {
    if (std::chrono::steady_clock::now() - started >= std::chrono::seconds(seconds))
      throw Unreachable(error_kind(purpose_),
                        fmt::format("{}{} did not answer in {} s. If it is only slow, raise "
                                    "--stall-timeout, or give connect_timeout in the URI.",
                                    failure, location_, seconds));
    if (is_unreachable({mysql_errno(mysql), "", mysql_error(mysql)}))
      throw Unreachable(error_kind(purpose_), failure + mysql_error(mysql));
    throw Error(error_kind(purpose_), failure + mysql_error(mysql));
  }
  if (settings_.tls >= TlsMode::kRequired && mysql_get_ssl_cipher(mysql) == nullptr)
    throw Error(error_kind(purpose_),
                failure + "the server offers no TLS, which ssl_mode requires.");
}

void Session::check_length(const std::string& sql) const {
  // A packet holds a byte for the command too, and must stay below the limit.
  if (sql.size() + 1 >= packet_bytes_)
    fail(error_kind(purpose_),
         "{}: a statement of {} bytes does not fit in max_allowed_packet, which is {}. Raise that "
         "on the server.",
         location_, sql.size(), packet_bytes_);
}

Result Session::run(const std::string& sql) {
  context_.cancel.throw_if_cancelled();
  check_length(sql);
  MYSQL* mysql = connection_.get();
  const auto waiting = watchdog_->waiting();
  const bool failed = mysql_real_query(mysql, sql.data(), sql.size()) != 0;
  Result result(failed ? nullptr : mysql_store_result(mysql), mysql_free_result);
  if (failed || (!result && mysql_field_count(mysql) > 0)) fail_with_last();
  return result;
}

std::int64_t Session::execute(const std::string& sql) {
  context_.trace(sql);
  run(sql);
  return static_cast<std::int64_t>(mysql_affected_rows(connection_.get()));
}

// For a session that holds a lock, MariaDB's catalog leaves out a table that is being altered.
bool Session::has_skipped_a_table() {
  return mysql_warning_count(connection_.get()) > 0 &&
         std::ranges::any_of(query("SHOW WARNINGS"), [](const Row& warning) {
           return parse_integer(cell(warning, 1)) == ER_WARN_I_S_SKIPPED_TABLE;
         });
}

std::vector<Row> Session::query(const std::string& sql) {
  context_.trace(sql);
  Result result = run(sql);
  for (LockWait wait(context_); contains(sql, "information_schema") && has_skipped_a_table();
       result = run(sql))
    wait.pause([this] { return fmt::format("a table in {} is being altered", location_); });
  std::vector<Row> rows;
  while (MYSQL_ROW cells = result ? mysql_fetch_row(result.get()) : nullptr) {
    const unsigned long* lengths = mysql_fetch_lengths(result.get());
    Row& row = rows.emplace_back(mysql_num_fields(result.get()));
    for (std::size_t i = 0; i < row.size(); ++i) {
      if (cells[i] != nullptr) row[i].emplace(cells[i], lengths[i]);
    }
  }
  return rows;
}

void Session::insert(const std::string& sql) {
  run(sql);
  if (mysql_warning_count(connection_.get()) == 0) return;
  if (const std::string warning = serious_warning(); !warning.empty())
    fail(ErrorKind::kData, "{} would change a value: {}", location_, warning);
}

// The server is asked, since the library's count misses the warnings of a streamed result.
std::string Session::serious_warning() {
  const auto count =
      static_cast<std::size_t>(parse_integer(cell(query("SHOW COUNT(*) WARNINGS").at(0), 0)));
  if (count == 0) return "";
  const std::vector<Row> warnings = query("SHOW WARNINGS");
  for (const Row& warning : warnings) {
    if (!is_harmless_warning(static_cast<unsigned>(parse_integer(cell(warning, 1)))))
      return cell(warning, 2);
  }
  return warnings.size() < count ? "it gave a warning that max_error_count hides" : "";
}

Statement Session::prepare(const std::string& sql) {
  context_.cancel.throw_if_cancelled();
  context_.trace(sql);
  check_length(sql);
  Statement statement(mysql_stmt_init(connection_.get()), mysql_stmt_close);
  const auto waiting = watchdog_->waiting();
  if (mysql_stmt_prepare(statement.get(), sql.data(), sql.size()) != 0) fail_with(statement.get());
  if (mysql_stmt_param_count(statement.get()) > 0)
    fail(error_kind(purpose_), "the SQL has a ?, which nothing binds.");
  return statement;
}

void Session::start(const Statement& statement) {
  const auto waiting = watchdog_->waiting();
  if (mysql_stmt_execute(statement.get()) != 0) fail_with(statement.get());
}

int Session::fetch(const Statement& statement) {
  const auto waiting = watchdog_->waiting();
  const int status = mysql_stmt_fetch(statement.get());
  if (status == 1) fail_with(statement.get());
  return status;
}

void Session::request_binlog(const std::string& file, std::uint32_t offset,
                             std::uint32_t replica_id, bool with_annotations) {
  MYSQL* mysql = connection_.get();
  const std::unique_ptr<MARIADB_RPL, decltype(&mariadb_rpl_close)> request(mariadb_rpl_init(mysql),
                                                                           mariadb_rpl_close);
  mariadb_rpl_optionsv(request.get(), MARIADB_RPL_FILENAME, file.c_str(), file.size());
  request->start_position = offset;
  request->server_id = replica_id;
  request->flags = with_annotations ? MARIADB_RPL_BINLOG_SEND_ANNOTATE_ROWS : 0;
  const auto waiting = watchdog_->waiting();
  if (mariadb_rpl_open(request.get()) != 0) fail_with_last();
}

// The library's own decoder fails on some events, and gives wrong values for others.
std::string_view Session::next_event() {
  MYSQL* mysql = connection_.get();
  const auto waiting = watchdog_->waiting();
  const unsigned long length = mysql_net_read_packet(mysql);
  if (length == packet_error) fail_with_last();
  if (mysql->net.read_pos[0] != 0)
    fail_with({ER_SERVER_SHUTDOWN, "", "the server has stopped sending its log."});
  return {reinterpret_cast<const char*>(mysql->net.read_pos) + 1, length - 1};
}

void Session::fail_with(MYSQL_STMT* statement) {
  // The library keeps an error that comes instead of a row with the connection.
  if (mysql_stmt_errno(statement) == 0) fail_with_last();
  fail_with(
      {mysql_stmt_errno(statement), mysql_stmt_sqlstate(statement), mysql_stmt_error(statement)});
}

void Session::fail_with_last() {
  MYSQL* mysql = connection_.get();
  fail_with({mysql_errno(mysql), mysql_sqlstate(mysql), mysql_error(mysql)});
}

void Session::fail_with(const Diagnostic& diagnostic) {
  is_broken_ = is_broken_ || has_stalled_ || is_connection_lost(diagnostic.code);
  context_.cancel.throw_if_cancelled();
  if (has_stalled_)
    throw Stalled(
        error_kind(purpose_),
        fmt::format("{} was silent for {} s, and showed no sign of working. If it is only slow, "
                    "raise --stall-timeout.",
                    location_, std::chrono::duration<double>(context_.stall_timeout).count()));
  throw ServerError(error_kind(purpose_), location_, diagnostic);
}

}  // namespace floodmark::mysql
