#include "plan/tables/table_family.h"

#include <set>

#include "base/failure.h"
#include "transform/mask.h"

namespace floodmark {
namespace {

using Relatives = std::set<std::size_t>;

// Copies the parent's masks, column choices and filters to the child.
void inherit(IngestRequest& child, const IngestRequest& parent) {
  for (const std::string& mask : parent.mask) {
    const std::string column = Mask::parse(mask).first;
    if (std::ranges::none_of(child.mask, [&column](const std::string& own) {
          return equal_ignoring_case(Mask::parse(own).first, column);
        }))
      child.mask.push_back(mask);
  }
  for (const std::string& column : parent.sql_exclude_columns) {
    if (!contains(child.sql_exclude_columns, column)) child.sql_exclude_columns.push_back(column);
  }
  if (child.select.empty()) child.select = parent.select;
  if (child.scope.empty()) child.scope = parent.scope;
  if (!parent.where.empty() && parent.where != child.where) {
    child.where = child.where.empty() ? parent.where
                                      : fmt::format("({}\n) AND ({}\n)", parent.where, child.where);
  }
}

bool hides_alike(const Transfer& a, const Transfer& b) {
  return std::ranges::is_permutation(a.mask, b.mask) &&
         std::ranges::is_permutation(a.sql_exclude_columns, b.sql_exclude_columns) &&
         a.select == b.select && a.where == b.where && a.scope == b.scope;
}

class Families {
 public:
  Families(const std::vector<ListedTable>& catalog, const std::vector<bool>& excluded,
           const std::vector<FamilyMember>& members)
      : catalog_(catalog),
        excluded_(excluded),
        members_(members),
        requests_(catalog.size()),
        parents_(catalog.size()),
        children_(catalog.size()) {
    for (const FamilyMember& member : members)
      requests_[member.table].push_back(&member.named->request);
    std::map<std::string, std::size_t> positions;
    for (std::size_t i = 0; i < catalog.size(); ++i) positions[name(i)] = i;
    for (std::size_t i = 0; i < catalog.size(); ++i) {
      for (const TableName& parent : catalog[i].parents) {
        const auto found = positions.find(to_string(parent));
        if (found == positions.end()) continue;
        parents_[i].insert(found->second);
        children_[found->second].insert(i);
      }
    }
  }

  void settle() {
    for (const auto step : {&Families::follow_ancestors, &Families::leave_out_children}) {
      for (const FamilyMember& member : members_) {
        try {
          if (!excluded_[member.table]) (this->*step)(member);
        } catch (const Error& error) {
          member.named->refusal = error;
        }
      }
    }
  }

 private:
  std::string name(std::size_t i) const { return to_string(catalog_[i].name); }
  bool is_accounted_for(std::size_t i) const { return !requests_[i].empty() || excluded_[i]; }

  static Relatives reached(const std::vector<Relatives>& links, std::size_t from) {
    Relatives found;
    for (std::vector<std::size_t> open = {from}; !open.empty();) {
      const std::size_t next = open.back();
      open.pop_back();
      for (const std::size_t linked : links[next]) {
        if (found.insert(linked).second) open.push_back(linked);
      }
    }
    return found;
  }

  void follow_ancestors(const FamilyMember& member) const {
    for (const std::size_t ancestor : reached(parents_, member.table)) {
      if (excluded_[ancestor] && member.by_pattern) {
        refuse(
            "its rows are also those of {}, which is excluded. Exclude it too, or name it in a run "
            "file.",
            name(ancestor));
      }
      for (const IngestRequest* request : requests_[ancestor])
        inherit(member.named->request, *request);
    }
  }

  void leave_out_children(const FamilyMember& member) const {
    for (const std::size_t part : reached(children_, member.table)) {
      if (!is_accounted_for(part)) continue;
      if (catalog_[part].kind != ListedTable::Kind::kPartition) return read_alone(member, part);
      const auto is_alike = [&member](const IngestRequest* other) {
        return hides_alike(member.named->request, *other);
      };
      if (excluded_[part] || !std::ranges::all_of(requests_[part], is_alike)) {
        refuse(
            "it would bring the rows of its partition {}, which {}. Exclude it too, and name the "
            "partitions to load in a run file.",
            name(part), excluded_[part] ? "is excluded" : "has other masks, columns or filters");
      }
    }
  }

  void read_alone(const FamilyMember& member, std::size_t cause) const {
    if (std::exchange(member.named->request.without_children, true)) return;
    for (const std::size_t child : children_[member.table]) {
      if (is_accounted_for(child)) continue;
      refuse(
          "it must be read without its children, because of {}, and then the rows of {} would be "
          "missing. Load that table too, or exclude it.",
          name(cause), name(child));
    }
  }

  const std::vector<ListedTable>& catalog_;
  const std::vector<bool>& excluded_;
  const std::vector<FamilyMember>& members_;
  std::vector<std::vector<const IngestRequest*>> requests_;
  std::vector<Relatives> parents_;
  std::vector<Relatives> children_;
};

}  // namespace

void settle_families(const std::vector<ListedTable>& catalog, const std::vector<bool>& excluded,
                     const std::vector<FamilyMember>& members) {
  Families(catalog, excluded, members).settle();
}

}  // namespace floodmark
