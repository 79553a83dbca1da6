#include <arrow/util/utf8.h>
#include <sql.h>
#include <sqlext.h>
#undef BOOL  // Arrow has a type of that name.

#include "base/failure.h"
#include "connectors/drivers/driver.h"
#include "data/cell_text.h"

// Text goes through ODBC's wide functions, whose encoding, unlike that of the others, is known.

namespace floodmark::drivers {
namespace {

using Handle = std::shared_ptr<void>;

constexpr std::size_t kNameRoom = 1024;

std::u16string wide(std::string_view text) { return unwrap(arrow::util::UTF8StringToUTF16(text)); }
SQLWCHAR* characters(std::u16string& text) { return reinterpret_cast<SQLWCHAR*>(text.data()); }

std::string narrow(std::u16string_view text) {
  auto result = arrow::util::UTF16StringToUTF8(text);
  if (!result.ok()) throw BadValue("it is not valid UTF-16");
  return *std::move(result);
}

std::string up_to_nul(const std::u16string& text) {
  return narrow(std::u16string_view(text).substr(0, text.find(u'\0')));
}

Type type_of(SQLSMALLINT code, SQLULEN size, SQLSMALLINT scale) {
  switch (code) {
    case SQL_BIT: return Type::of(kBoolean);
    case SQL_TINYINT:
    case SQL_SMALLINT: return Type::integer(16);
    case SQL_INTEGER: return Type::integer(32);
    case SQL_BIGINT: return Type::integer(64);
    case SQL_REAL: return Type::floating(32);
    case SQL_FLOAT:
    case SQL_DOUBLE: return Type::floating(64);
    case SQL_DECIMAL:
    case SQL_NUMERIC:
      return size > 0 && size <= kMaxFixedDecimalDigits && scale >= 0 &&
                     std::cmp_less_equal(scale, size)
                 ? Type::decimal(static_cast<int>(size), scale)
                 : Type::of(kDecimal);
    case SQL_BINARY:
    case SQL_VARBINARY:
    case SQL_LONGVARBINARY: return Type::of(kBinary);
    case SQL_TYPE_DATE: return Type::of(kDate);
    case SQL_TYPE_TIME: return Type::of(kTime);
    case SQL_TYPE_TIMESTAMP:
      return {.kind = kTimestamp,
              .size = scale > kMicrosecondDigits ? kNanosecondDigits : kMicrosecondDigits};
    case SQL_CHAR:
    case SQL_WCHAR: return {.kind = kText, .padded = true};
    case SQL_GUID: return Type::of(kUuid);
    // The driver itself cannot decode it, and may crash if it is fetched.
    case SQL_UNKNOWN_TYPE: return Type::of(kOther);
    default: return Type::of(kText);
  }
}

std::string connection_string(const Settings& settings, Purpose purpose) {
  std::string text;
  for (const auto& [name, value] : settings.options) {
    const bool is_plain = value.find_first_of(";{}= ") == std::string::npos;
    text +=
        fmt::format("{}={};", name, is_plain ? value : "{" + replace_all(value, "}", "}}") + "}");
  }
  // Without UseDeclareFetch, PostgreSQL's driver fetches the whole result before its first row.
  const bool can_stream = purpose == Purpose::kSource &&
                          (contains(lower(text), "psqlodbc") || contains(lower(text), "postgres"));
  return can_stream && !contains(lower(text), "usedeclarefetch")
             ? text + "UseDeclareFetch=1;Fetch=2000;"
             : text;
}

class OdbcDriver : public Driver {
 public:
  OdbcDriver(const Settings& settings, const Context& context, Purpose purpose)
      : Driver(settings, context, purpose), environment_(allocate(SQL_HANDLE_ENV, nullptr)) {
    // NOLINTNEXTLINE(performance-no-int-to-ptr): ODBC passes numbers as pointers.
    SQLSetEnvAttr(environment_.get(), SQL_ATTR_ODBC_VERSION,
                  reinterpret_cast<SQLPOINTER>(SQL_OV_ODBC3), 0);
    connection_ = allocate(SQL_HANDLE_DBC, environment_.get());
    std::u16string text = wide(connection_string(settings, purpose));
    check(SQLDriverConnectW(connection_.get(), nullptr, characters(text), SQL_NTS, nullptr, 0,
                            nullptr, SQL_DRIVER_NOPROMPT),
          connection_);
  }

  // Some drivers commit when they disconnect.
  ~OdbcDriver() override {
    SQLEndTran(SQL_HANDLE_DBC, connection_.get(), SQL_ROLLBACK);
    SQLDisconnect(connection_.get());
  }

  std::string vendor() override {
    std::u16string name(kNameRoom, 0);
    check(SQLGetInfoW(connection_.get(), SQL_DBMS_NAME, name.data(), kNameRoom, nullptr),
          connection_);
    return up_to_nul(name);
  }

  std::int64_t execute(const std::string& sql) override {
    SQLLEN changed = 0;
    SQLRowCount(run(sql).get(), &changed);
    return changed;
  }

  Result read(const std::string& sql) override {
    Handle statement = run(sql);
    SQLSMALLINT count = 0;
    check(SQLNumResultCols(statement.get(), &count), statement);
    Schema columns;
    for (SQLSMALLINT number = 1; number <= count; ++number) {
      std::u16string name(kNameRoom, 0);
      SQLSMALLINT code = 0;
      SQLULEN size = 0;
      SQLSMALLINT scale = 0;
      check(SQLDescribeColW(statement.get(), number, characters(name), kNameRoom, nullptr, &code,
                            &size, &scale, nullptr),
            statement);
      columns.push_back({up_to_nul(name), type_of(code, size, scale)});
    }
    return {columns, std::make_unique<Rows>(*this, std::move(statement), columns)};
  }

  void begin() override { set_autocommit(SQL_AUTOCOMMIT_OFF); }

  void end(bool commits) override {
    check(SQLEndTran(SQL_HANDLE_DBC, connection_.get(), commits ? SQL_COMMIT : SQL_ROLLBACK),
          connection_);
    set_autocommit(SQL_AUTOCOMMIT_ON);
  }

  std::vector<TableName> tables(const std::string& name) override {
    const Handle statement = new_statement();
    std::u16string all = u"%";
    std::u16string pattern = name.empty() ? all : wide(name);
    check(SQLTablesW(statement.get(), nullptr, 0, characters(all), SQL_NTS, characters(pattern),
                     SQL_NTS, nullptr, 0),
          statement);
    std::vector<TableName> names;
    while (fetch(statement)) {
      const TableName table{text_at(statement, 2).value_or(""), text_at(statement, 3).value_or("")};
      if (name.empty() || table.name == name) names.push_back(table);
    }
    return names;
  }

  Names primary_key(const TableName& table) override {
    const Handle statement = new_statement();
    std::u16string schema = wide(table.schema);
    std::u16string name = wide(table.name);
    check(SQLPrimaryKeysW(statement.get(), nullptr, 0, characters(schema), SQL_NTS,
                          characters(name), SQL_NTS),
          statement);
    Names key;
    while (fetch(statement)) key.push_back(text_at(statement, 4).value_or(""));
    return key;
  }

  std::optional<Names> cascades_from(const TableName& table) override {
    SQLUSMALLINT is_supported = SQL_FALSE;
    SQLGetFunctions(connection_.get(), SQL_API_SQLFOREIGNKEYS, &is_supported);
    if (is_supported == SQL_FALSE) return std::nullopt;
    const Handle statement = new_statement();
    std::u16string schema = wide(table.schema);
    std::u16string name = wide(table.name);
    const SQLRETURN status =
        SQLForeignKeysW(statement.get(), nullptr, 0, characters(schema), SQL_NTS, characters(name),
                        SQL_NTS, nullptr, 0, nullptr, 0, nullptr, 0);
    if (!SQL_SUCCEEDED(status)) return std::nullopt;
    const Names actions = {std::to_string(SQL_CASCADE), std::to_string(SQL_SET_NULL),
                           std::to_string(SQL_SET_DEFAULT)};
    Names children;
    while (fetch(statement)) {
      const TableName child{text_at(statement, 6).value_or(""), text_at(statement, 7).value_or("")};
      if (contains(actions, text_at(statement, 11).value_or("")))
        children.push_back(to_string(child));
    }
    return children;
  }

 private:
  class Rows : public BatchStream {
   public:
    Rows(OdbcDriver& driver, Handle statement, const Schema& columns)
        : driver_(driver),
          statement_(std::move(statement)),
          width_(columns.size()),
          batch_(typed(columns)) {}

    Batch next() override {
      driver_.context().cancel.throw_if_cancelled();
      while (!ended_ && !batch_.full()) {
        ended_ = !driver_.fetch(statement_);
        for (std::size_t i = 0; !ended_ && i < width_; ++i) {
          try {
            driver_.append(batch_.column(i), statement_, static_cast<SQLUSMALLINT>(i + 1));
          } catch (const BadValue& cause) {
            batch_.reject(i, cause);
          }
        }
        if (!ended_) batch_.end_row();
      }
      return batch_.finish();
    }

   private:
    OdbcDriver& driver_;
    Handle statement_;
    std::size_t width_;
    BatchBuilder batch_;
    bool ended_ = false;
  };

  Handle allocate(SQLSMALLINT kind, SQLHANDLE parent) const {
    SQLHANDLE handle = nullptr;
    if (!SQL_SUCCEEDED(SQLAllocHandle(kind, parent, &handle)))
      fail_with("", "cannot allocate an ODBC handle.");
    return {handle, [kind](void* own) { SQLFreeHandle(kind, own); }};
  }

  Handle new_statement() const { return allocate(SQL_HANDLE_STMT, connection_.get()); }

  // `handle` is the connection or a statement.
  void check(SQLRETURN status, const Handle& handle) const {
    if (SQL_SUCCEEDED(status) || status == SQL_NO_DATA) return;
    std::u16string state(SQL_SQLSTATE_SIZE + 1, 0);
    std::u16string message(kNameRoom, 0);
    SQLGetDiagRecW(handle == connection_ ? SQL_HANDLE_DBC : SQL_HANDLE_STMT, handle.get(), 1,
                   characters(state), nullptr, characters(message), kNameRoom, nullptr);
    fail_with(up_to_nul(state), up_to_nul(message));
  }

  void set_autocommit(SQLULEN value) const {
    // NOLINTNEXTLINE(performance-no-int-to-ptr): ODBC passes numbers as pointers.
    auto* const number = reinterpret_cast<SQLPOINTER>(value);
    check(SQLSetConnectAttrW(connection_.get(), SQL_ATTR_AUTOCOMMIT, number, 0), connection_);
  }

  Handle run(const std::string& sql) const {
    context().cancel.throw_if_cancelled();
    Handle statement = new_statement();
    const auto on_cancel = context().cancel.on_cancel([&statement] { SQLCancel(statement.get()); });
    std::u16string text = wide(sql);
    check(SQLExecDirectW(statement.get(), characters(text), static_cast<SQLINTEGER>(text.size())),
          statement);
    return statement;
  }

  bool fetch(const Handle& statement) const {
    const SQLRETURN status = SQLFetch(statement.get());
    check(status, statement);
    count_fetch();
    return status != SQL_NO_DATA;
  }

  // A long value comes in pieces, each with a NUL after it if it is text.
  template <typename Unit>
  std::optional<std::basic_string<Unit>> value_at(const Handle& statement, SQLUSMALLINT number,
                                                  SQLSMALLINT form) const {
    const std::size_t terminator = form == SQL_C_BINARY ? 0 : 1;
    std::basic_string<Unit> value;
    for (std::size_t room = 128;; room *= 4) {
      const std::size_t start = value.size();
      value.resize(start + room + terminator);
      SQLLEN length = 0;
      const SQLRETURN status =
          SQLGetData(statement.get(), number, form, &value[start],
                     static_cast<SQLLEN>((room + terminator) * sizeof(Unit)), &length);
      check(status, statement);
      if (length == SQL_NULL_DATA) return std::nullopt;
      if (length < 0 && length != SQL_NO_TOTAL)
        throw BadValue("the driver reported no length for it");
      const bool has_more = length == SQL_NO_TOTAL || std::cmp_greater(length, room * sizeof(Unit));
      value.resize(start + (has_more ? room : static_cast<std::size_t>(length) / sizeof(Unit)));
      if (!has_more) return value;
    }
  }

  std::optional<std::string> text_at(const Handle& statement, SQLUSMALLINT number) const {
    const auto text = value_at<char16_t>(statement, number, SQL_C_WCHAR);
    return text ? std::optional(narrow(*text)) : std::nullopt;
  }

  void append(ColumnBuilder& column, const Handle& statement, SQLUSMALLINT number) const {
    const Type& type = column.type();
    if (type.kind != kFloat) {
      const auto value = type.kind == kBinary ? value_at<char>(statement, number, SQL_C_BINARY)
                                              : text_at(statement, number);
      return value ? append_text(column, *value) : column.append_null();
    }
    // Read as text, a float might have too few digits.
    double value = 0;
    SQLLEN length = 0;
    check(SQLGetData(statement.get(), number, SQL_C_DOUBLE, &value, sizeof value, &length),
          statement);
    if (length == SQL_NULL_DATA) return column.append_null();
    type.size == 32 ? column.append_fixed(static_cast<float>(value)) : column.append_fixed(value);
  }

  Handle environment_;
  Handle connection_;
};

}  // namespace

std::unique_ptr<Driver> open_odbc(const Settings& settings, const Context& context,
                                  Purpose purpose) {
  // unixODBC would look for the machine's drivers and DSNs where it was built.
  [[maybe_unused]] static const int once = setenv("ODBCSYSINI", "/etc", 0);
  return std::make_unique<OdbcDriver>(settings, context, purpose);
}

}  // namespace floodmark::drivers
