#include "plan/job/own_columns.h"

#include "base/failure.h"
#include "data/time_text.h"

namespace floodmark {
namespace {

bool is_among(const std::string& name, const Names& names, const NameRules& rules) {
  return std::ranges::any_of(names,
                             [&](const std::string& each) { return rules.same(each, name); });
}

void check_is_free(const Job& job, std::string_view flag, const std::string& name,
                   const NameRules& rules) {
  if (is_among(name, names_of(job.selection.offered), rules))
    refuse(
        "{} names \"{}\", and the source has such a column. Choose another name, or --rename that.",
        flag, name);
  if (name.size() > rules.max_bytes || lower(name).starts_with("_floodmark_") ||
      lower(name).starts_with("_cdc_") || is_among(name, job.spec.validity, rules) ||
      (rules.obstacle != nullptr && !rules.obstacle(name).empty()))
    refuse("{} names \"{}\", which is reserved or too long. Choose another name.", flag, name);
}

// Without the flag, the stamped rows would be deleted, or changed rows would keep an old time.
void check_is_kept(std::string_view flag, const std::string& was, const std::string& is,
                   const TableState& target) {
  if (was.empty() || was == is || !target.has_rows || !has_column(target, was)) return;
  refuse(
      "table {} was loaded with {} {}. Give that again; or to stop using it, drop the column or "
      "reload with --full-refresh.",
      to_string(target.name), flag, was);
}

}  // namespace

void add_own_columns(const Job& job, const TableState& target, const RunLog& latest,
                     const NameRules& rules, Plan& plan) {
  const ResolvedRequest& request = job.request;
  if (!request.full_refresh)
    check_is_kept("--soft-delete", latest.soft_delete, request.soft_delete, target);
  if (!request.starts_over())
    check_is_kept("--loaded-at", latest.loaded_at, request.loaded_at, target);
  plan.log.loaded_at = request.loaded_at;
  plan.log.soft_delete = request.soft_delete;

  // Some destinations keep only milliseconds.
  Instant now = Instant::now();
  now.nanos -= now.nanos % 1'000'000;
  const Value stamp = Value::parse(ValueKind::kTimestampTz, now.text(true));
  auto place = std::ssize(job.selection.offered);
  const auto add = [&](std::string_view flag, const std::string& name,
                       const std::optional<std::string>& value) {
    check_is_free(job, flag, name, rules);
    const Column column{name, Type::of(kTimestampTz)};
    plan.spec.columns.insert(plan.spec.columns.begin() + place, column);
    plan.routes.insert(plan.routes.begin() + place++,
                       {.source = column, .is_constant = true, .constant = value});
  };
  if (!request.loaded_at.empty()) {
    add("--loaded-at", request.loaded_at, stamp.text());
    // replace writes every row, so every row differs.
    request.starts_over() ? void(plan.spec.can_sort = false)
                          : void(plan.spec.stamps.emplace(request.loaded_at, stamp));
  }
  if (request.soft_delete.empty()) return;
  add("--soft-delete", request.soft_delete, std::nullopt);
  if (!request.full_refresh) plan.spec.soft_delete = {request.soft_delete, stamp};
}

}  // namespace floodmark
