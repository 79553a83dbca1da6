// Infers the type of a SQLite column from its declaration and its values.
#pragma once

#include "connectors/sqlite/values.h"

namespace floodmark::sqlite {

// Whether different texts can be one value of this type.
bool has_many_formats(const Type& type);

class ObservedColumn {
 public:
  explicit ObservedColumn(const Type& declared) : declared_(declared), scratch_(declared) {}

  // Returns whether the value shows something new. With `is_trusted`, a value is checked against
  // the declaration only if it is the first of its storage class.
  bool add(const Stored& value, bool is_trusted = false);

  // Returns what the values have shown, as bits that can be stored and merged in later.
  unsigned findings() const { return findings_; }
  void merge(unsigned findings) { findings_ |= findings; }

  const Type& declared() const { return declared_; }
  // Returns the declared type if it holds every value, or else one that does.
  Type type() const;
  // Returns the type to compare rows by. A stray text does not turn numbers or times into text.
  Type compared_type() const;

  bool has_values() const { return findings_ != 0; }
  // Whether there is a stray value: one that does not fit the declared type.
  bool has_strays() const;
  // Whether a column with this declaration would have changed one of the values on its way in.
  bool contradicts_affinity() const;
  // Whether two values such as 1 and '1' could become one.
  bool may_merge_values() const;
  // Whether its times or UUIDs have more than one layout, so that two texts could be one value.
  bool mixes_layouts() const;

 private:
  bool has(unsigned findings) const { return (findings_ & findings) != 0; }
  Type type_by_values() const;

  Type declared_;
  ColumnBuilder scratch_;  // Values are converted into it to see whether they fit.
  unsigned findings_ = 0;
};

}  // namespace floodmark::sqlite
