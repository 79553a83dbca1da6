#include "read/inferred_uses.h"

#include "base/sql_tokens.h"
#include "contract/query.h"
#include "data/number_text.h"

namespace floodmark {
namespace {

// One token of an expression, with its neighbours.
class Use {
 public:
  Use(const std::vector<Token>& tokens, std::size_t position)
      : tokens_(tokens), position_(static_cast<std::ptrdiff_t>(position)) {}

  bool may_be_column() const {
    const Token::Kind kind = tokens_[position_].kind;
    return (kind == Token::Kind::kWord || kind == Token::Kind::kQuotedName) && !is(0, {"end"}) &&
           !is(-1, {".", "as", "::"}) && !is(1, {".", "("}) && !is_string(1);
  }

  bool is_in_arithmetic() const {
    return is(-1, {"+", "-", "*", "/", "%"}) || is(1, {"+", "-", "*", "/", "%"});
  }

  bool is_beside_number() const {
    const auto is_number = [this](std::ptrdiff_t offset) {
      return at(offset) != nullptr && at(offset)->kind == Token::Kind::kNumber;
    };
    return is_in_arithmetic() ||
           (is(-1, {"<", ">", "<=", ">=", "=", "<>", "!="}) && is_number(-2)) ||
           (is(1, {"<", ">", "<=", ">=", "=", "<>", "!=", "between"}) && is_number(2));
  }

  bool is_text() const {
    if (is_in_arithmetic()) return false;
    const int next = is(1, {"not"}) ? 2 : 1;
    return (is(-1, {"|"}) && is(-2, {"|"})) || (is(1, {"|"}) && is(2, {"|"})) ||
           is(next, {"like", "ilike"}) || (is(1, {"=", "<>", "!="}) && is_word(2)) ||
           (is(-1, {"=", "<>", "!="}) && is_word(-2)) ||
           (is(next, {"in"}) && lists_a_word(next + 2)) ||
           (is(1, {"::", "as"}) && is(2, {"text", "varchar", "string"})) || is_text_argument();
  }

 private:
  const Token* at(std::ptrdiff_t offset) const {
    const std::ptrdiff_t position = position_ + offset;
    return position >= 0 && position < std::ssize(tokens_) ? &tokens_[position] : nullptr;
  }

  bool is(std::ptrdiff_t offset, std::initializer_list<std::string_view> words) const {
    const Token* token = at(offset);
    return token != nullptr &&
           std::ranges::any_of(words, [token](std::string_view word) { return token->is(word); });
  }

  bool is_string(std::ptrdiff_t offset) const {
    return at(offset) != nullptr && at(offset)->kind == Token::Kind::kString;
  }

  // Matches a string that is neither a plain number nor quoted JSON, such as 'A' or '007'.
  bool is_word(std::ptrdiff_t offset) const {
    if (!is_string(offset)) return false;
    const std::string text = at(offset)->unquoted();
    return (!Decimal::try_parse(text) && !text.starts_with('"')) ||
           (text.size() > 1 && text[0] == '0' && is_digit(text[1]));
  }

  bool lists_a_word(std::ptrdiff_t first) const {
    for (; is_string(first); first += 2) {
      if (is_word(first)) return true;
    }
    return false;
  }

  bool is_text_argument() const {
    if (!is(-1, {"(", ","}) || !is(1, {")", ","})) return false;
    std::ptrdiff_t bracket = -1;
    while (at(bracket) != nullptr && at(bracket)->depth >= tokens_[position_].depth) --bracket;
    return is(bracket - 1, {"concat", "concat_ws"}) ||
           (bracket == -1 &&
            is(-2, {"lower", "upper", "trim", "left", "right", "substr", "substring", "length",
                    "replace", "lpad", "split_part", "starts_with", "md5"}));
  }

  const std::vector<Token>& tokens_;
  std::ptrdiff_t position_;
};

}  // namespace

std::string with_types_from_usage(const std::string& sql, const Schema& columns,
                                  const std::function<std::string(const Column&)>& as_written) {
  const std::vector<Token> tokens = tokenize(sql);
  // Inside a subquery or a lambda, a name may be something else.
  const bool has_other_names =
      contains(sql, "->") || std::ranges::any_of(tokens, [](const Token& token) {
        return token.is("select") || token.is("lambda");
      });
  if (has_other_names) return sql;
  std::string result;
  const char* copied = sql.data();
  for (std::size_t i = 0; i < tokens.size(); ++i) {
    const Use use(tokens, i);
    const std::string_view text = tokens[i].text;
    const Column* column =
        use.may_be_column() ? find_column(columns, origin_of(std::string(text), columns)) : nullptr;
    if (column == nullptr || !column->type.inferred) continue;
    const TypeKind kind = column->type.kind;
    const bool is_text = (column->type.is_number() || kind == kJson) && use.is_text();
    const bool is_null = kind == kUntyped && use.is_beside_number();
    if (!is_text && !is_null) continue;
    result.append(copied, text.data()).append(is_text ? as_written(*column) : "NULL");
    copied = text.data() + text.size();
  }
  return result.append(copied);
}

}  // namespace floodmark
