#include "connectors/mysql/row_stream.h"

#include "base/failure.h"
#include "connectors/mysql/client/slot.h"
#include "connectors/mysql/client/types.h"

namespace floodmark::mysql {
namespace {

using Form = Slot::Form;

std::pair<Form, enum_field_types> form_of(const MYSQL_FIELD& field, const Type& type) {
  if (field.type == MYSQL_TYPE_BIT) return {Form::kBits, MYSQL_TYPE_BIT};
  if (base_name(type) == "vector") return {Form::kVector, MYSQL_TYPE_BLOB};
  if (type.kind == kInteger) return {Form::kSigned, MYSQL_TYPE_LONGLONG};
  if (field.type == MYSQL_TYPE_LONGLONG) return {Form::kUnsigned, MYSQL_TYPE_LONGLONG};
  if (type.kind == kFloat) return {type.size == 32 ? Form::kSingle : Form::kDouble, field.type};
  if (type.kind == kTime) return {Form::kTimeOfDay, MYSQL_TYPE_TIME};
  if (type.is_dated()) return {Form::kDateTime, field.type};
  return {Form::kBytes, MYSQL_TYPE_STRING};
}

bool has_any_length(Form form) { return form == Form::kBytes || form == Form::kVector; }

// The library picks its decoder by the field's type, and crashes on a type that it does not know.
// The protocol sends every such type as a string, so the library is told that it is one.
void make_decodable(MYSQL_FIELD& field, Form form) {
  if (has_any_length(form) && field.type != MYSQL_TYPE_NULL) field.type = MYSQL_TYPE_BLOB;
}

class RowStream : public BatchStream {
 public:
  RowStream(Session& session, const std::string& sql, WireSchema columns, ReadOptions options)
      : session_(session),
        statement_(session.prepare(sql)),
        columns_(std::move(columns)),
        batch_(columns_),
        slots_(columns_.size()),
        binds_(columns_.size()),
        options_(options) {
    session_.start(statement_);
  }
  // Without the interrupt, closing the statement would fetch the rest of its rows.
  ~RowStream() override {
    if (!ended_) session_.interrupt();
  }

  Batch next() override {
    session_.context().cancel.throw_if_cancelled();
    if (types_.empty()) bind();
    while (!ended_ && !batch_.full()) {
      const int status = session_.fetch(statement_);
      if (status == MYSQL_DATA_TRUNCATED) fetch_long_values();
      status == MYSQL_NO_DATA ? finish() : append_row();
    }
    return batch_.finish();
  }

  void interrupt() override {
    if (!ended_) session_.interrupt();
  }

 private:
  void bind() {
    const Schema found = columns_of(statement_);
    if (found.size() != columns_.size()) fail_changed_columns();
    MYSQL_FIELD* fields = mariadb_stmt_fetch_fields(statement_.get());
    for (std::size_t i = 0; i < found.size(); ++i) {
      // A sort may change the reported type, so names are checked here and values as they come.
      if (found[i].name != columns_[i].name) fail_changed_columns();
      types_.push_back(found[i].type);
      Slot& slot = slots_[i];
      MYSQL_BIND& bind = binds_[i];
      std::tie(slot.form, bind.buffer_type) = form_of(fields[i], found[i].type);
      make_decodable(fields[i], slot.form);
      const bool varies = has_any_length(slot.form) || slot.form == Form::kBits;
      bind.buffer = varies ? slot.bytes.data() : static_cast<void*>(&slot.value);
      bind.buffer_length = varies ? slot.bytes.size() : sizeof slot.value;
      bind.length = &slot.length;
      bind.is_null = &slot.is_null;
      bind.is_unsigned = static_cast<my_bool>((fields[i].flags & UNSIGNED_FLAG) != 0);
    }
    rebind();
  }

  void rebind() {
    if (mysql_stmt_bind_result(statement_.get(), binds_.data()) != 0)
      session_.fail_with(statement_.get());
  }

  void fetch_long_values() {
    for (std::size_t i = 0; i < slots_.size(); ++i) {
      Slot& slot = slots_[i];
      if (!has_any_length(slot.form) || slot.is_null != 0 || slot.length <= slot.bytes.size())
        continue;
      slot.bytes.resize(slot.length + slot.length / 4);
      binds_[i].buffer = slot.bytes.data();
      binds_[i].buffer_length = slot.bytes.size();
      if (mysql_stmt_fetch_column(statement_.get(), &binds_[i], static_cast<unsigned>(i), 0) != 0)
        session_.fail_with(statement_.get());
    }
    rebind();
  }

  void append_row() {
    for (std::size_t i = 0; i < slots_.size(); ++i) {
      try {
        Slot& slot = slots_[i];
        const std::string_view bytes(slot.bytes.data(),
                                     std::min<std::size_t>(slot.length, slot.bytes.size()));
        slot.is_null != 0 ? batch_.column(i).append_null()
                          : append_slot(batch_.column(i), slot, bytes, types_[i], options_);
      } catch (const BadValue& cause) {
        batch_.reject(i, cause);
      }
    }
    batch_.end_row();
  }

  void finish() {
    ended_ = true;
    const Context& context = session_.context();
    if (const std::string warning = session_.serious_warning(); !warning.empty()) {
      if (!options_.allows_warnings)
        fail(ErrorKind::kData,
             "the server may have changed a value or left out rows. Fix the query or view, or "
             "accept that with read_warnings=allow in the URI. {} warns: {}",
             session_.location(), warning);
      context.warn(fmt::format("{} warned during the read: {}", session_.location(), warning));
    }
    warn_of_zero_dates(slots_, columns_, context);
  }

  Session& session_;
  Statement statement_;
  WireSchema columns_;
  BatchBuilder batch_;
  std::vector<Slot> slots_;
  std::vector<MYSQL_BIND> binds_;
  std::vector<Type> types_;
  ReadOptions options_;
  std::atomic<bool> ended_ = false;
};

}  // namespace

Schema columns_of(const Statement& statement) {
  const MYSQL_FIELD* fields = mariadb_stmt_fetch_fields(statement.get());
  Schema columns;
  for (unsigned i = 0; i < mysql_stmt_field_count(statement.get()); ++i)
    columns.push_back({fields[i].name, result_type(fields[i])});
  return columns;
}

std::unique_ptr<BatchStream> read_rows(Session& session, const std::string& sql,
                                       const WireSchema& columns, ReadOptions options) {
  return std::make_unique<RowStream>(session, sql, columns, options);
}

}  // namespace floodmark::mysql
