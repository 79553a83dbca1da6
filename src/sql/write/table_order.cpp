#include "sql/write/table_order.h"

#include <algorithm>
#include <map>
#include <numeric>

namespace floodmark {
namespace {

// This is Tarjan's search for strongly connected components.
class CircleSearch {
 public:
  explicit CircleSearch(const Parents& parents) : parents_(parents), lowest_(parents.size()) {
    for (std::size_t table = 0; table < parents.size(); ++table) visit(table);
  }

  std::vector<std::vector<std::size_t>> circles;

 private:
  static constexpr std::size_t kPlaced = SIZE_MAX;

  // Returns the lowest place on the path that the table leads back to.
  std::size_t visit(std::size_t table) {
    if (lowest_[table] != 0) return lowest_[table];
    path_.push_back(table);
    const std::size_t place = lowest_[table] = path_.size();
    for (const std::size_t parent : parents_[table])
      lowest_[table] = std::min(visit(parent), std::size_t{lowest_[table]});
    if (lowest_[table] < place) return lowest_[table];
    const auto first = path_.begin() + static_cast<std::ptrdiff_t>(place - 1);
    for (const std::size_t member : circles.emplace_back(first, path_.end()))
      lowest_[member] = kPlaced;
    path_.erase(first, path_.end());
    return kPlaced;
  }

  const Parents& parents_;
  std::vector<std::size_t> lowest_;  // It is 0 until the table is visited.
  std::vector<std::size_t> path_;
};

}  // namespace

std::vector<std::vector<std::size_t>> parents_first(const Parents& parents) {
  return CircleSearch(parents).circles;
}

std::vector<std::vector<std::size_t>> linked_sets(const Parents& parents) {
  std::vector<std::size_t> leaders(parents.size());
  std::iota(leaders.begin(), leaders.end(), 0);
  const auto leader_of = [&leaders](std::size_t table) {
    while (leaders[table] != table) table = leaders[table] = leaders[leaders[table]];
    return table;
  };
  for (std::size_t table = 0; table < parents.size(); ++table) {
    for (const std::size_t parent : parents[table]) {
      const std::size_t theirs = leader_of(parent);
      leaders[leader_of(table)] = theirs;
    }
  }
  std::map<std::size_t, std::vector<std::size_t>> by_leader;
  for (const auto& circle : parents_first(parents)) {
    for (const std::size_t table : circle) by_leader[leader_of(table)].push_back(table);
  }
  std::vector<std::vector<std::size_t>> sets;
  for (auto& [leader, tables] : by_leader) {
    if (tables.size() > 1) sets.push_back(std::move(tables));
  }
  return sets;
}

}  // namespace floodmark
