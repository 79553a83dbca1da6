#include "run/user_statements.h"

#include "base/failure.h"
#include "base/sql_tokens.h"

namespace floodmark {
namespace {

UserSql& sql_of(Destination& destination) {
  if (destination.user_sql() == nullptr)
    refuse("--before-sql and --after-sql need a destination that speaks SQL. Drop them.");
  return *destination.user_sql();
}

bool is_one_of(const Token& token, std::initializer_list<std::string_view> words) {
  return std::ranges::any_of(words, [&token](std::string_view word) { return token.is(word); });
}

bool is_query(const std::string& statement) {
  const std::vector<Token> tokens = tokenize(statement);
  return is_one_of(tokens[0], {"select", "values", "from", "("}) ||
         (tokens[0].is("with") && std::ranges::none_of(tokens, [](const Token& token) {
            return token.depth == 0 && is_one_of(token, {"insert", "update", "delete", "merge"});
          }));
}

void check_stays_inside(std::string_view flag, const std::string& statement,
                        UserSql::Safety safety) {
  const std::vector<Token> tokens = tokenize(statement);
  const bool ends =
      is_one_of(tokens[0], {"abort", "begin", "commit", "end", "prepare", "rollback", "start"});
  // A procedure of MySQL's may commit or roll back, which its functions and triggers cannot.
  const bool changes_only_rows =
      is_query(statement) ||
      is_one_of(tokens[0], {"delete", "do", "insert", "replace", "update", "with"});
  if (safety == UserSql::Safety::kNone ||
      (!ends && (safety == UserSql::Safety::kWhole || changes_only_rows)))
    return;
  refuse("{} runs in the load's transaction, which {} {} end. Run that before or after floodmark.",
         flag, tokens[0].text, ends ? "would" : "could");
}

// Returns what is wrong with a check's result, or "".
std::string fault_in(const UserSql::Rows& rows) {
  if (rows.empty() || rows[0].empty()) return "";
  if (rows.size() > 1 || rows[0].size() > 1)
    return fmt::format("it gave {} rows of {} columns, and a check gives one true value",
                       rows.size(), rows[0].size());
  const std::string value = lower(rows[0][0].value_or(""));
  const bool is_zero = contains(value, "0") && value.find_first_not_of("-0.") == std::string::npos;
  return value == "f" || value == "false" || is_zero ? "the check is false" : "";
}

}  // namespace

UserStatements::UserStatements(const ResolvedRequest& request, Destination& destination)
    : sql_(sql_of(destination)),
      before_(statements_of("--before-sql", request.before_sql)),
      after_(statements_of("--after-sql", request.after_sql)) {}

// Splits at semicolons, and puts the table's name in the place of :table.
Names UserStatements::statements_of(std::string_view flag, const Names& given) const {
  Names statements;
  for (const std::string& script : given) {
    const char* end = nullptr;  // Where the last token of the open statement ends.
    for (const Token& token : tokenize(script)) {
      if (token.is(";") && token.depth == 0) {
        end = nullptr;
        continue;
      }
      end == nullptr ? statements.emplace_back() : statements.back().append(end, token.text.data());
      statements.back() += token.text == ":table" ? sql_.quoted_table() : std::string(token.text);
      end = token.text.data() + token.text.size();
    }
  }
  for (const std::string& statement : statements)
    check_stays_inside(flag, statement, sql_.safety());
  return statements;
}

void UserStatements::run(std::string_view flag, const Names& statements) const {
  for (const std::string& statement : statements) {
    std::string fault;
    ErrorKind kind = ErrorKind::kData;
    try {
      is_query(statement) ? void(fault = fault_in(sql_.ask(statement))) : sql_.perform(statement);
    } catch (const Error& error) {
      if ((error.transient() && is_in_transaction()) || error.kind() == ErrorKind::kCancelled)
        throw;
      fault = error.what();
      if (fault.ends_with('.')) fault.pop_back();
      kind = error.kind();
    }
    if (fault.empty()) continue;
    fail(kind, "{} failed at {}: {}. {}", flag, excerpt(statement, 100), fault,
         is_in_transaction() ? "Nothing was changed."
         : &statements == &after_
             ? "The rows are loaded, since the destination has no transactions."
             : "No row was loaded.");
  }
}

}  // namespace floodmark
