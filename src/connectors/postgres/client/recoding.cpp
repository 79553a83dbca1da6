#include "connectors/postgres/client/recoding.h"

#include "base/failure.h"
#include "connectors/postgres/client/types.h"

namespace floodmark::postgres {
namespace {

std::string asked_encoding(const ServerAddress& address) {
  std::string encoding;
  for (const auto& [name, value] : address.options) {
    if (name == "client_encoding") encoding = value;
  }
  return contains(Names{"utf8", "utf-8", "unicode", "auto", "sql_ascii"}, lower(encoding))
             ? ""
             : encoding;
}

bool has_text(const Type& type) {
  return has_part(type,
                  [](const Type& part) { return has_text_layout(part) && part.kind != kDecimal; });
}

}  // namespace

bool Recoding::is_asked_for(const ServerAddress& address) {
  return !asked_encoding(address).empty();
}

Recoding::Recoding(Queries& session, const ServerAddress& address) {
  if (is_asked_for(address) && session.scalar("SELECT getdatabaseencoding()") == "SQL_ASCII")
    encoding_ = asked_encoding(address);
}

Type Recoding::adapted(Type type) const {
  if (encoding_.empty() || !has_text(type)) return type;
  type.native.reach = std::min(type.native.reach, NativeType::Reach::kPortable);
  return as_printed_parts(type);
}

bool Recoding::applies_to(const WireColumn& column) const {
  return !encoding_.empty() && has_text(column.type);
}

std::string Recoding::select(const std::string& sql, const WireSchema& columns) const {
  if (encoding_.empty()) return sql;
  if (!is_ascii(sql))
    refuse(
        "the database is SQL_ASCII, so a name, a filter or a mark would not match its {} text "
        "unless it is ASCII.",
        encoding_);
  Names names;
  Names values;
  for (const WireColumn& column : columns) {
    const std::string& name = names.emplace_back(fmt::format("c{}", names.size()));
    values.push_back(applies_to(column)
                         ? fmt::format("convert(convert_to({}, 'SQL_ASCII'), {}, 'UTF8')", name,
                                       dialect().text_literal(encoding_))
                         : name);
  }
  return reshaped(sql, names, values);
}

void Recoding::refuse_use(std::string_view use) const {
  if (!encoding_.empty())
    refuse(
        "the database is SQL_ASCII, and floodmark converts from {} only when it reads tables, not "
        "for {}. Drop client_encoding "
        "if UTF-8 will do.",
        encoding_, use);
}

}  // namespace floodmark::postgres
