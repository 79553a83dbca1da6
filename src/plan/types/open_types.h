// A type is open if it leaves to its values what a column must fix: the scale of a decimal that has
// no size or too many digits, and the SRID of a geometry. Open types may stand at any depth.
#pragma once

#include <set>
#include "data/cells.h"

namespace floodmark {

bool is_open(const Type& type);

// Notes what the values of each open type are like, and finds the closed type that holds them.
class Extent {
 public:
  // `closes` says which open types are to be closed.
  Extent(Type type, const std::function<bool(const Type&)>& closes);

  bool has_open_part() const;
  // Starts from a column's type, so that the result holds its values too. Returns whether that has
  // a closed type for each open one.
  bool start_from(const Type& stored);
  void add(const arrow::ArrayData& values);
  // Adds the values of a column that has another type, such as the one that is to be widened.
  void add_stored(const arrow::ArrayData& values, const Type& type);
  // An open type stays open if no closed one holds its values.
  Type closed(const std::function<bool(const Type&)>& is_storable) const;
  // Says why a decimal stays open, or returns "".
  std::string obstacle(const std::function<bool(const Type&)>& is_storable) const;

 private:
  void add_decimal(std::string_view text);
  std::optional<Type> closed_decimal(const std::function<bool(const Type&)>& is_storable) const;

  Type type_;
  bool is_open_;
  std::vector<Extent> children_;
  std::optional<Type> stored_;
  int digits_ = 0;  // Before the point.
  int places_ = 0;
  int written_places_ = 0;  // Zeros at the end count too.
  bool has_nan_ = false;
  std::set<int> srids_;
};

}  // namespace floodmark
