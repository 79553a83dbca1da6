#include "connectors/mysql/client/ddl.h"

#include <mysqld_error.h>

#include "base/failure.h"
#include "base/sql_tokens.h"
#include "connectors/mysql/client/types.h"
#include "data/number_text.h"

namespace floodmark::mysql {
namespace {

// InnoDB keeps a value of up to this many bytes in the row, whatever its type.
constexpr int kInlineBytes = 40;

std::size_t start_of(const Token& token, const std::string& sql) {
  return static_cast<std::size_t>(token.text.data() - sql.data());
}

// The tokenizer knows no backslash escapes, and here the content of a string does not matter.
std::string without_escapes(std::string sql) {
  char quote = 0;
  for (std::size_t i = 0; i < sql.size(); ++i) {
    if (quote == '\'' && sql[i] == '\\') {
      sql.replace(i, 2, "__");
    } else if (quote == 0 ? sql[i] == '\'' || sql[i] == '`' : sql[i] == quote) {
      quote = quote == 0 ? sql[i] : '\0';
    }
  }
  return sql;
}

// Returns the byte limit of the varchar or varbinary at this token, or nothing for other types.
std::optional<std::int64_t> declared_bytes(const std::vector<Token>& tokens, std::size_t type) {
  const bool is_text = tokens[type].is("varchar");
  if (!is_text && !tokens[type].is("varbinary")) return std::nullopt;
  return parse_integer(tokens.at(type + 2).text) * (is_text ? kBytesPerCharacter : 1);
}

// Adds a column or table options to CREATE TABLE name (columns), or to CREATE TABLE name AS SELECT.
std::string with_additions(std::string create, const std::string& column,
                           const std::string& options) {
  const std::string plain = without_escapes(create);
  const std::vector<Token> tokens = tokenize(plain);
  const auto end = std::ranges::find_if(tokens, [](const Token& token) {
    return token.depth == 0 && (token.is(")") || token.is("as"));
  });
  const std::size_t at = start_of(*end, plain);
  if (end->is("as"))
    return create.insert(at, (column.empty() ? "" : "(" + column + ")") + options + " ");
  return create.replace(at, 1, (column.empty() ? "" : ", " + column) + ")" + options);
}

// MySQL creates a table whose rows may overflow a page, and fails only on a full row. A column of
// up to 255 bytes is never moved out of the page.
bool may_overflow_page(const std::string& create) {
  constexpr std::int64_t kRoom = 8000;
  constexpr std::int64_t kLongestInline = 255;
  constexpr std::int64_t kOtherBytes = 16;  // A time or a typical number takes less.
  const std::string plain = without_escapes(create);
  const std::vector<Token> tokens = tokenize(plain);
  std::int64_t total = 0;
  for (std::size_t i = 1; i < tokens.size(); ++i) {
    const Token& type = tokens[i];
    if (type.depth != 1 || tokens[i - 1].kind != Token::Kind::kQuotedName) continue;
    if (const auto bytes = declared_bytes(tokens, i)) {
      total += 1 + (*bytes <= kLongestInline ? *bytes : kInlineBytes);
    } else {
      total += type.is("longtext") || type.is("longblob") ? 1 + kInlineBytes : kOtherBytes;
    }
  }
  return total > kRoom;
}

// A varchar counts towards the size of a row with its greatest length, and a longtext only with a
// pointer. The columns of the primary key stay as they are.
std::string with_long_types(std::string sql) {
  const std::string plain = without_escapes(sql);
  const std::vector<Token> tokens = tokenize(plain);
  Names key;
  for (auto token = std::ranges::find_if(tokens, [](const Token& t) { return t.is("primary"); });
       token != tokens.end() && !token->is(")"); ++token)
    key.emplace_back(token->text);
  // Each match is: `name` varchar ( length ). Going backwards keeps the earlier positions valid.
  for (std::size_t type = tokens.size() - 1; type > 0; --type) {
    if (declared_bytes(tokens, type).value_or(0) <= kInlineBytes ||
        contains(key, tokens[type - 1].text))
      continue;
    const std::size_t at = start_of(tokens[type], plain);
    sql.replace(at, start_of(tokens.at(type + 3), plain) + 1 - at,
                tokens[type].is("varchar") ? "longtext" : "longblob");
  }
  return sql;
}

class Definition {
 public:
  Definition(Session& session, const Server& server, std::string sql)
      : session_(session), server_(server), sql_(std::move(sql)) {
    if (creates() && server.has_short_indexes)
      sql_ = with_additions(sql_, "", " ROW_FORMAT = DYNAMIC");
    if (creates() && may_overflow_page(sql_)) sql_ = with_long_types(sql_);
  }

  std::int64_t run() {
    for (;;) {
      try {
        return session_.execute(sql_);
      } catch (const ServerError& error) {
        if (!adapt_to(error)) throw;
      }
    }
  }

 private:
  bool creates() const { return sql_.starts_with("CREATE "); }

  // Returns false if nothing is left to try.
  bool adapt_to(const ServerError& error) {
    switch (error.code()) {
      // Strict mode rejects a table whose largest row would not fit. Otherwise only that row fails.
      case ER_TOO_BIG_ROWSIZE:
        return change_to(with_long_types(sql_)) || switch_off("innodb_strict_mode", error);
      case kTableWithoutPrimaryKey:
      case kGeneratedKeyNameIsTaken:
      case ER_REQUIRES_PRIMARY_KEY:
        // floodmark never adds a key to an existing table.
        if (!creates()) return !server_.is_mariadb && switch_off("sql_require_primary_key", error);
        return add_own_key();
      default: return false;
    }
  }

  bool change_to(const std::string& sql) { return std::exchange(sql_, sql) != sql; }

  bool add_own_key() {
    const bool has_invisible_columns = server_.version >= Version{8, 0, 23};
    if (!has_invisible_columns || std::exchange(has_own_key_, true)) return false;
    return change_to(with_additions(
        sql_,
        fmt::format("{} bigint unsigned NOT NULL AUTO_INCREMENT INVISIBLE PRIMARY KEY",
                    kSurrogateKey),
        ""));
  }

  bool switch_off(const std::string& variable, const ServerError& cause) {
    if (contains(switched_off_, variable)) return false;
    switched_off_.push_back(variable);
    try {
      session_.execute(fmt::format("SET {} = OFF", variable));
    } catch (const ServerError& error) {
      if (error.code() != ER_SPECIFIC_ACCESS_DENIED_ERROR) throw;
      fail(cause.kind(),
           "{} Or grant this user SESSION_VARIABLES_ADMIN, so that it can turn {} off in its own "
           "session.",
           cause.what(), variable);
    }
    return true;
  }

  Session& session_;
  const Server& server_;
  std::string sql_;
  bool has_own_key_ = false;
  Names switched_off_;
};

}  // namespace

bool defines_table(std::string_view sql) {
  return sql.starts_with("CREATE TABLE ") || sql.starts_with("CREATE TEMPORARY TABLE ") ||
         sql.starts_with("ALTER TABLE ");
}

std::int64_t define_table(Session& session, const Server& server, std::string sql) {
  return Definition(session, server, std::move(sql)).run();
}

}  // namespace floodmark::mysql
