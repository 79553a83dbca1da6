// The facts of a table that decide what its stored rows mean. PostgreSQL can change every row with
// no event in its log and no new row version, but never without changing one of these.
#pragma once

#include <map>
#include <set>

#include "contract/change_log.h"

namespace floodmark::postgres {

using ObjectId = std::uint32_t;

struct Attribute {
  int number = 0;
  std::string name;
  ObjectId type = 0;
  int modifier = 0;
  std::string version;     // The transaction that last wrote its catalog row.
  std::string expression;  // Identifies the expression of a generated column.
  bool is_filled = false;  // Rows that predate it show a value other than NULL.

  bool operator==(const Attribute&) const = default;
};

struct Partition {
  ObjectId file = 0;
  std::string link;            // The transaction that attached it.
  bool was_born_here = false;  // It was created as a partition, and so began with no rows.

  bool operator==(const Partition&) const = default;
};

struct Definition {
  ObjectId id = 0;
  ObjectId file = 0;
  int attributes = 0;  // Dropped ones count too.
  std::vector<Attribute> columns;
  std::map<ObjectId, Partition> partitions;  // At every depth.
  // For each enum within its columns' types, the labels; for each composite type, the fields.
  std::map<ObjectId, std::set<std::string>> labels;
  std::map<ObjectId, std::set<std::string>> fields;
  // The columns that each unique constraint, or each unique index without one, keeps from
  // repeating.
  std::map<ObjectId, std::set<int>> unique;
  std::string publication;  // Changes whenever the table leaves the publication.

  const Attribute* find(int number) const;
  const Attribute* find(std::string_view name) const;

  // Throws Error for a damaged text.
  static Definition parse(const std::string& text);
  std::string text() const;
};

// Whether a value of one type is, in binary, the same value of the other.
bool is_same_type(ObjectId a, ObjectId b);

// `is_empty` says whether a partition has no pages now.
Drift drift_between(const Definition& former, const Definition& now, const Names& key,
                    const std::function<bool(ObjectId)>& is_empty);

}  // namespace floodmark::postgres
