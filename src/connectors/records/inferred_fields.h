// How a source of records comes by its columns, and holds its reads to them.
#pragma once

#include <functional>
#include <mutex>

#include "connectors/records/field_types.h"
#include "core/cells.h"
#include "core/failure.h"
#include "core/query.h"

namespace floodmark::records {

// What failed reads have found, for the next attempts. A Connector owns it. Thread-safe.
class Lessons {
 public:
  void add(const Relation& relation, const FieldTypes& types);
  FieldTypes about(const Relation& relation);

 private:
  std::mutex mutex_;
  std::map<std::string, FieldTypes> types_;
};

class InferredFields {
 public:
  using Scan = std::function<void(FieldTypes&)>;

  // `scan` reads every record. It runs at the first use, unless there is a memo, or the relation
  // gives a type for each column that it lists. `fixed` are columns that are no fields.
  InferredFields(Relation relation, std::shared_ptr<Lessons> lessons, Scan scan, Names fixed = {})
      : relation_(std::move(relation)),
        lessons_(std::move(lessons)),
        scan_(std::move(scan)),
        fixed_(std::move(fixed)) {}

  void resume(const std::string& memo) { memo_ = memo; }
  // Empty if it would not stand for every field.
  std::string memo() const { return is_given() ? "" : types().memo(); }
  const FieldTypes& types() const;
  // With the types that were given. If there is no record, those that the run needs.
  Schema columns() const;

  // Whether fields that were not asked for by name are of no interest.
  bool is_closed() const { return !relation_.listed.empty() && !contains(relation_.listed, "*"); }
  bool is_typed(const std::string& name) const { return relation_.types.contains(name); }
  [[noreturn]] void fail_outdated(const FieldTypes& found) const;

 private:
  bool is_given() const;

  Relation relation_;
  std::shared_ptr<Lessons> lessons_;
  Scan scan_;
  Names fixed_;
  std::string memo_;
  mutable std::optional<FieldTypes> types_;
};

// Sorts each record's values into the columns of a read. Once one does not fit them, the read
// should only go on to learn the rest, and finish() fails.
template <typename Value>
class RecordSlots {
 public:
  // `read` names the field of each column; an empty name is none.
  RecordSlots(const InferredFields& fields, const Names& read)
      : fields_(fields), types_(fields.types()), read_(read) {
    for (const std::string& name : read)
      sources_.push_back(name.empty() ? std::string::npos : types_.position(name, 0));
  }

  void begin_record() {
    ++record_;
    next_ = 0;
  }

  void set(std::string_view name, Shape shape, const Value& value) {
    const std::size_t field = types_.position(name, next_);
    next_ = field + 1;
    if (types_.add(field, shape)) note_change(field);
    if (field >= slots_.size()) slots_.resize(types_.size());
    if (slots_[field].record == record_)
      throw BadValue(fmt::format("it has the field \"{}\" twice", excerpt(name, 60)));
    slots_[field] = {record_, value};
  }

  // Null if the record lacks this column's field.
  const Value* value(std::size_t column) const {
    const std::size_t field = sources_[column];
    return field < slots_.size() && slots_[field].record == record_ ? &slots_[field].value
                                                                    : nullptr;
  }

  bool fits() const { return fits_; }
  void finish() const {
    if (!fits_) fields_.fail_outdated(types_);
  }

 private:
  struct Slot {
    std::int64_t record = -1;
    Value value{};
  };

  void note_change(std::size_t field) {
    const std::string& name = types_.name(field);
    const bool is_read = contains(read_, name);
    if (is_read ? !fields_.is_typed(name) : !fields_.is_closed()) fits_ = false;
  }

  const InferredFields& fields_;
  FieldTypes types_;
  Names read_;
  std::vector<std::size_t> sources_;
  std::vector<Slot> slots_;
  std::int64_t record_ = 0;
  std::size_t next_ = 0;
  bool fits_ = true;
};

}  // namespace floodmark::records
