#include "plan/job/scope_parser.h"

#include "base/failure.h"
#include "base/sql_tokens.h"
#include "data/cell_text.h"
#include "data/number_text.h"
#include "transform/conversion.h"

namespace floodmark {
namespace {

ValueKind compared_kind(const Column& column) {
  switch (column.type.kind) {
    case kBoolean: return ValueKind::kInteger;
    case kUuid:
    case kEnum: return ValueKind::kText;
    default:
      if (const auto kind = cursor_kind(column.type)) return *kind;
      refuse("--scope cannot compare column \"{}\", since engines differ on its type, {}.",
             column.name, column.type.native.name);
  }
}

// The literal as the column would hold it.
std::string as_stored(const Type& type, std::string text) {
  if (type.kind == kBoolean) return canonical_text(type, text) == "true" ? "1" : "0";
  if (type.kind == kUuid) return canonical_text(type, text);
  if (type.kind == kFloat && type.size == 32)
    return float_text(static_cast<double>(parse_float(text)));
  if (type.padded) text.erase(text.find_last_not_of(' ') + 1);
  return text;
}

class ScopeParser {
 public:
  ScopeParser(const std::string& text, const Schema& columns)
      : tokens_(tokenize(text)), columns_(columns) {}

  Scope parse() {
    conjunction();
    if (position_ < tokens_.size()) unexpected();
    return scope_;
  }

 private:
  [[noreturn]] void unexpected() const {
    refuse(
        "--scope cannot take {}. It is an AND of terms like region = 'eu', id IN (1, 2) and closed "
        "IS NULL; for anything else, load from a query.",
        position_ < tokens_.size() ? fmt::format("'{}'", tokens_[position_].text)
                                   : "an unfinished term");
  }

  bool take(std::string_view word) {
    const bool found = position_ < tokens_.size() && tokens_[position_].is(word);
    if (found) ++position_;
    return found;
  }

  void expect(std::string_view word) {
    if (!take(word)) unexpected();
  }

  bool at(Token::Kind kind) const {
    return position_ < tokens_.size() && tokens_[position_].kind == kind;
  }

  void conjunction() {
    do {
      if (take("(")) {
        conjunction();
        expect(")");
      } else {
        term();
      }
    } while (take("and"));
  }

  void term() {
    if (!at(Token::Kind::kWord) && !at(Token::Kind::kQuotedName)) unexpected();
    const std::string name = tokens_[position_++].unquoted();
    if (position_ < tokens_.size() && tokens_[position_].is("(")) unexpected();
    const Column& column = columns_[column_position(names_of(columns_), name, "--scope")];
    if (take("is")) {
      add(column, take("not") ? "IS NOT NULL" : "IS NULL", {});
      expect("null");
    } else if (take("between")) {
      add(column, ">=", {literal(column)});
      expect("and");
      add(column, "<=", {literal(column)});
    } else if (at(Token::Kind::kSymbol)) {
      if (!contains(Names{"=", "<>", "!=", "<", "<=", ">", ">="}, tokens_[position_].text))
        unexpected();
      const std::string op(tokens_[position_++].text);
      add(column, op == "!=" ? "<>" : op, {literal(column)});
    } else {
      const bool negated = take("not");
      expect("in");
      add(column, negated ? "NOT IN" : "IN", list(column));
    }
  }

  std::vector<Value> list(const Column& column) {
    std::vector<Value> values;
    expect("(");
    do {
      values.push_back(literal(column));
    } while (take(","));
    expect(")");
    return values;
  }

  Value literal(const Column& column) {
    std::string text = take("-") ? "-" : "";
    const bool typed = text.empty() && (take("date") || take("timestamp") || take("timestamptz"));
    const bool is_string =
        text.empty() && at(Token::Kind::kString) && tokens_[position_].text.starts_with('\'');
    const bool is_boolean =
        at(Token::Kind::kWord) && (tokens_[position_].is("true") || tokens_[position_].is("false"));
    if (!is_string && (typed || !(at(Token::Kind::kNumber) || is_boolean))) unexpected();
    text += tokens_[position_++].unquoted();
    try {
      return Value::parse(compared_kind(column), as_stored(column.type, text));
    } catch (const BadValue& cause) {
      refuse("--scope compares column \"{}\" with a value of another type: {}.", column.name,
             cause.what());
    }
  }

  void add(const Column& column, std::string op, std::vector<Value> values) {
    const ValueKind kind = values.empty() ? ValueKind::kText : values[0].kind();
    scope_.push_back(
        {{.expression = column.name, .type = column.type, .kind = kind, .bytewise = true},
         std::move(op),
         std::move(values)});
  }

  std::vector<Token> tokens_;
  const Schema& columns_;
  std::size_t position_ = 0;
  Scope scope_;
};

}  // namespace

Scope parse_scope(const std::string& text, const Schema& columns) {
  return text.empty() ? Scope{} : ScopeParser(text, columns).parse();
}

}  // namespace floodmark
