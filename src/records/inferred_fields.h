// Infers the columns of a source of records, and checks each read against them.
#pragma once

#include <functional>
#include <mutex>

#include <set>
#include "base/failure.h"
#include "contract/query.h"
#include "data/sparse_batch.h"
#include "records/field_types.h"

namespace floodmark::records {

// Keeps the fields that failed reads found, for the retries. A Connector owns it. It is
// thread-safe.
class InferredSchemas {
 public:
  // With `keeps_scans`, a relation is scanned only once.
  explicit InferredSchemas(bool keeps_scans = false) : keeps_scans_(keeps_scans) {}

  void scan(const Relation& relation, const std::function<void(FieldTypes&)>& scan,
            FieldTypes& found);
  void add(const Relation& relation, const FieldTypes& types);
  FieldTypes about(const Relation& relation);
  void note_outdated(const Relation& relation);
  bool was_outdated(const Relation& relation);

 private:
  std::mutex mutex_;
  std::map<std::string, FieldTypes> types_;
  bool keeps_scans_;
  std::set<std::string> scanned_;
  std::set<std::string> outdated_;
};

class InferredFields {
 public:
  using Scan = std::function<void(FieldTypes&)>;

  // `scan` reads every record. It runs at the first use, unless a schema was stored, or the
  // relation gives a type for each column that it lists. `fixed` columns do not come from fields.
  InferredFields(Relation relation, std::shared_ptr<InferredSchemas> schemas, Scan scan,
                 Names fixed = {})
      : relation_(std::move(relation)),
        schemas_(std::move(schemas)),
        scan_(std::move(scan)),
        fixed_(std::move(fixed)) {}

  void resume(const std::string& stored) { stored_ = stored; }
  // Returns the schema to store, or "" if it would not cover every field.
  std::string text() const { return is_given() ? "" : types().text(); }
  const FieldTypes& types() const;
  // Given types override inferred ones. With no records, these are the columns that the run needs.
  Schema columns() const;

  // Whether only the fields that were listed by name matter.
  bool is_closed() const { return !relation_.listed.empty() && !contains(relation_.listed, "*"); }
  bool is_typed(const std::string& name) const { return relation_.types.contains(name); }
  bool is_fixed(const std::string& name) const { return contains(fixed_, name); }
  [[noreturn]] void fail_outdated(const FieldTypes& found) const;

 private:
  bool is_given() const;

  Relation relation_;
  std::shared_ptr<InferredSchemas> schemas_;
  Scan scan_;
  Names fixed_;
  std::string stored_;
  mutable std::optional<FieldTypes> types_;
};

// Sorts each record's values into the columns of a read. Once a value does not fit, the read should
// go on only to learn the other fields, and finish() fails.
template <typename Value>
class RecordSlots {
 public:
  // `read` names the field of each column, or a fixed column.
  RecordSlots(const InferredFields& fields, const Names& read)
      : fields_(fields), types_(fields.types()) {
    for (std::size_t column = 0; column < read.size(); ++column) {
      if (!fields.is_fixed(read[column]))
        slot(types_.position(read[column], 0)).columns.push_back(column);
    }
  }

  void begin_record() {
    ++record_;
    next_ = 0;
    values_.clear();
  }

  void set(std::string_view name, Shape shape, const Value& value) {
    const std::size_t field = types_.position(name, next_);
    next_ = field + 1;
    Slot& own = slot(field);
    if (types_.add(field, shape) &&
        (own.columns.empty() ? !fields_.is_closed() : !fields_.is_typed(types_.name(field))))
      fits_ = false;
    if (std::exchange(own.record, record_) == record_)
      throw BadValue(fmt::format("it has the field \"{}\" twice", excerpt(name, 60)));
    for (const std::size_t column : own.columns) values_.emplace_back(column, value);
  }

  // Returns the record's values, each with its column's position.
  const std::vector<std::pair<std::size_t, Value>>& values() const { return values_; }

  bool fits() const { return fits_; }
  void finish() const {
    if (!fits_) fields_.fail_outdated(types_);
  }

 private:
  struct Slot {
    std::vector<std::size_t> columns;  // These columns read the field.
    std::int64_t record = -1;          // This record was the last to have it.
  };

  Slot& slot(std::size_t field) {
    if (field >= slots_.size()) slots_.resize(types_.size());
    return slots_[field];
  }

  const InferredFields& fields_;
  FieldTypes types_;
  std::vector<Slot> slots_;
  std::vector<std::pair<std::size_t, Value>> values_;
  std::int64_t record_ = 0;
  std::size_t next_ = 0;
  bool fits_ = true;
};

}  // namespace floodmark::records
