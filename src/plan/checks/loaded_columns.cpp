#include "plan/checks/loaded_columns.h"

#include "base/digest.h"
#include "base/failure.h"

namespace floodmark {
namespace {

constexpr std::size_t kFormDigits = 8;

}  // namespace

LoadedColumns loaded_columns(const Job& job) {
  const Selection& selection = job.selection;
  LoadedColumns loaded{job.request.strategy.value(), selection.key};
  for (std::size_t i = 0; i < selection.offered.size(); ++i) {
    const ColumnRoute& route = selection.routes[i];
    const std::string form = fmt::format("{}\n{}{}", route.hint ? to_string(*route.hint) : "",
                                         route.mask ? route.mask->signature() : "",
                                         route.field ? join(route.field->path, ".") : "");
    loaded.forms[selection.offered[i].name] = digest_of(form, kFormDigits) + selection.origins[i];
  }
  return loaded;
}

std::string difference_from(const LoadedColumns& former, const Job& job, const Plan& plan,
                            const TableState& target, const Names& empty) {
  if (!target.columns) return "the destination table is gone";
  const LoadedColumns now = loaded_columns(job);
  LoadedColumns was = former;
  Names arriving;
  for (const auto& [from, to] : plan.spec.renames) {
    std::ranges::replace(was.key, from, to);
    if (const auto form = was.forms.extract(from))
      was.forms[to] = form.mapped().substr(0, kFormDigits) + now.forms.at(to).substr(kFormDigits);
    arriving.push_back(to);
  }
  if (now.strategy != was.strategy)
    return fmt::format("it was last loaded by {}", to_string(was.strategy));
  if (now.key != was.key) return "its key has changed";
  for (const auto& [name, form] : now.forms) {
    // The table's column may be another of the source's, in other letter case.
    const bool is_anothers = find_column(*target.columns, name) == nullptr &&
                             !was.forms.contains(name) &&
                             std::ranges::any_of(was.forms, [&name](const auto& other) {
                               return equal_ignoring_case(other.first, name);
                             });
    const bool is_held = (has_column(target, name) && !is_anothers) || contains(arriving, name);
    const auto& field =
        job.selection
            .routes[find_column(job.selection.offered, name) - job.selection.offered.data()]
            .field;
    if (!is_held && !was.forms.contains(name) &&
        (contains(empty, form.substr(kFormDigits)) || (field && field->is_new)))
      continue;
    if (!is_held || !was.forms.contains(name))
      return fmt::format("its rows lack the values of column \"{}\"", name);
    if (was.forms.at(name) != form)
      return fmt::format("column \"{}\" is now loaded in another way", name);
  }
  return "";
}

std::string unsteady_part(const Job& job) {
  const Selection& selection = job.selection;
  if (job.request.relation.is_query()) return "it is a query";
  if (!job.request.scope.empty()) return "it has a --scope";
  for (std::size_t i = 0; i < selection.offered.size(); ++i) {
    const auto& mask = selection.routes[i].mask;
    if (selection.origins[i].empty())
      return fmt::format("column \"{}\" is an expression", selection.offered[i].name);
    if (mask && !mask->is_stable())
      return fmt::format("the mask {} differs from run to run", mask->name());
  }
  return "";
}

}  // namespace floodmark
