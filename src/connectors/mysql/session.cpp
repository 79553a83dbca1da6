#include "connectors/mysql/session.h"

#include <dlfcn.h>
#include <errmsg.h>
#include <mysqld_error.h>

#include "core/failure.h"
#include "core/number_text.h"
#include "core/unreachable.h"

namespace floodmark::mysql {
namespace {

constexpr unsigned kIdleTimeout = 4031;  // MySQL's own.

bool is_any(unsigned code, std::initializer_list<unsigned> codes) {
  return std::ranges::find(codes, code) != codes.end();
}

// The login methods are plugins beside the library, wherever that has been put.
std::string plugin_folder() {
  Dl_info library{};
  if (dladdr(reinterpret_cast<void*>(&mysql_real_connect), &library) == 0) return "";
  const auto folder = std::filesystem::path(library.dli_fname).parent_path() / "plugin";
  std::error_code ignored;
  return std::filesystem::is_directory(folder, ignored) ? folder : "";
}

}  // namespace

Session::Session(const Settings& settings, Context context, Purpose purpose)
    : context_(std::move(context)),
      kind_(error_kind(purpose)),
      location_(fmt::format("mysql://{}/{}",
                            settings.socket.empty() ? settings.endpoint.text() : settings.socket,
                            settings.database)) {
  context_.cancel.throw_if_cancelled();
  connect(settings, purpose);
  on_cancel_ = context_.cancel.on_cancel([this] { interrupt(); });
  const bool writes = purpose == Purpose::kWrite;
  // A read may wait long for the destination, and a load for the source.
  execute(fmt::format(
      "SET time_zone = '+00:00', sql_mode = '{0}', autocommit = 1, sql_safe_updates = 0, "
      "sql_quote_show_create = 1, sql_select_limit = 18446744073709551615, sql_notes = 1, "
      "group_concat_max_len = 4294967295, net_write_timeout = 86400, wait_timeout = 604800, "
      "lock_wait_timeout = {1}, innodb_lock_wait_timeout = {1}",
      writes ? "STRICT_ALL_TABLES,NO_AUTO_VALUE_ON_ZERO,NO_ENGINE_SUBSTITUTION" : "",
      std::clamp<std::int64_t>(context_.lock_timeout.count() / 1000, 1, 31'536'000)));
  execute(fmt::format("SET SESSION TRANSACTION ISOLATION LEVEL {}",
                      writes ? "READ COMMITTED" : "REPEATABLE READ, READ ONLY"));
}

void Session::connect(const Settings& settings, Purpose purpose) {
  connection_.reset(mysql_init(nullptr));
  MYSQL* mysql = connection_.get();
  const auto set_text = [mysql](mysql_option option, const std::string& value) {
    if (!value.empty()) mysql_options(mysql, option, value.c_str());
  };
  const auto set = [mysql](mysql_option option, auto value) {
    mysql_options(mysql, option, &value);
  };
  set(MYSQL_OPT_LOCAL_INFILE, 0U);  // Or the server could ask for any file of this machine.
  set(MYSQL_OPT_CONNECT_TIMEOUT, settings.connect_seconds);
  set(MYSQL_OPT_PROTOCOL, settings.socket.empty() ? MYSQL_PROTOCOL_TCP : MYSQL_PROTOCOL_SOCKET);
  set(MYSQL_OPT_MAX_ALLOWED_PACKET, std::size_t{1} << 30);
  set_text(MYSQL_SET_CHARSET_NAME, "utf8mb4");
  set_text(MYSQL_PLUGIN_DIR, plugin_folder());
  set(MYSQL_OPT_SSL_VERIFY_SERVER_CERT, static_cast<my_bool>(settings.tls == TlsMode::kVerified));
  set(MYSQL_OPT_SSL_ENFORCE, static_cast<my_bool>(settings.tls != TlsMode::kDisabled));
  set_text(MYSQL_OPT_SSL_CA, settings.authority);
  set_text(MYSQL_OPT_SSL_CERT, settings.certificate);
  set_text(MYSQL_OPT_SSL_KEY, settings.key);
  const std::string failure = fmt::format("cannot connect to the {}: ",
                                          purpose == Purpose::kSource ? "source" : "destination");
  if (mysql_real_connect(
          mysql, settings.endpoint.host.c_str(), settings.user ? settings.user->c_str() : nullptr,
          settings.password.c_str(),
          settings.database.empty() ? nullptr : settings.database.c_str(),
          static_cast<unsigned>(parse_integer(settings.endpoint.port)),
          settings.socket.empty() ? nullptr : settings.socket.c_str(), 0) == nullptr) {
    if (is_any(mysql_errno(mysql), {CR_CONNECTION_ERROR, CR_CONN_HOST_ERROR, CR_UNKNOWN_HOST,
                                    CR_SERVER_LOST, ER_CON_COUNT_ERROR, ER_SERVER_SHUTDOWN}))
      throw Unreachable(kind_, failure + mysql_error(mysql));
    throw Error(kind_, failure + mysql_error(mysql));
  }
  if (settings.tls >= TlsMode::kRequired && mysql_get_ssl_cipher(mysql) == nullptr)
    throw Error(kind_, failure + "the server offers no TLS, which ssl_mode requires.");
}

bool Session::is_mariadb() const { return mariadb_connection(connection_.get()) != 0; }

Result Session::run(const std::string& sql) {
  context_.cancel.throw_if_cancelled();
  MYSQL* mysql = connection_.get();
  const bool failed = mysql_real_query(mysql, sql.data(), sql.size()) != 0;
  Result result(failed ? nullptr : mysql_store_result(mysql), mysql_free_result);
  if (failed || (!result && mysql_field_count(mysql) > 0))
    fail_with(mysql_errno(mysql), mysql_sqlstate(mysql), mysql_error(mysql));
  return result;
}

std::int64_t Session::execute(const std::string& sql) {
  context_.trace(sql);
  run(sql);
  return static_cast<std::int64_t>(mysql_affected_rows(connection_.get()));
}

std::vector<Row> Session::query(const std::string& sql) {
  context_.trace(sql);
  const Result result = run(sql);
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
  if (const std::string warning = first_warning(); !warning.empty())
    fail(ErrorKind::kData, "{} would change a value: {}", location_, warning);
}

std::string Session::first_warning() {
  if (mysql_warning_count(connection_.get()) == 0) return "";
  const auto rows = query("SHOW WARNINGS LIMIT 1");
  return rows.empty() ? "it gave a warning" : cell(rows[0], 2);
}

Statement Session::prepare(const std::string& sql) {
  context_.cancel.throw_if_cancelled();
  context_.trace(sql);
  Statement statement(mysql_stmt_init(connection_.get()), mysql_stmt_close);
  if (mysql_stmt_prepare(statement.get(), sql.data(), sql.size()) != 0) fail_with(statement.get());
  if (mysql_stmt_param_count(statement.get()) > 0)
    fail(kind_, "the SQL has a ?, which nothing binds.");
  return statement;
}

void Session::fail_with(MYSQL_STMT* statement) const {
  fail_with(mysql_stmt_errno(statement), mysql_stmt_sqlstate(statement),
            mysql_stmt_error(statement));
}

void Session::fail_with(unsigned code, std::string_view state, std::string_view message) const {
  context_.cancel.throw_if_cancelled();
  const bool passing =
      is_any(code, {CR_SERVER_GONE_ERROR, CR_SERVER_LOST, CR_SERVER_LOST_EXTENDED,
                    CR_SSL_CONNECTION_ERROR, ER_SERVER_SHUTDOWN, ER_CONNECTION_KILLED, kIdleTimeout,
                    ER_LOCK_DEADLOCK, ER_TABLE_DEF_CHANGED});
  const bool bad_data = kind_ == ErrorKind::kDestination &&
                        (state.starts_with("22") || state.starts_with("23") ||
                         is_any(code, {WARN_DATA_TRUNCATED, ER_TRUNCATED_WRONG_VALUE_FOR_FIELD}));
  const ErrorKind kind =
      code == ER_LOCK_WAIT_TIMEOUT ? ErrorKind::kBusy : (bad_data ? ErrorKind::kData : kind_);
  throw Error(kind, fmt::format("{}: {}", location_, message),
              passing ? Persistence::kTransient : Persistence::kPermanent);
}

}  // namespace floodmark::mysql
