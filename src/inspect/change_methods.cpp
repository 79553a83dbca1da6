#include "inspect/change_methods.h"

#include "base/unreachable.h"
#include "capture/way.h"

namespace floodmark {

ChangeMethods::ChangeMethods(Connector& source, const ConnectorKind* destination)
    : reads_log_(source.traits().reads_log), destination_(destination), log_(source.open_log()) {
  if (!log_) return;
  // No slot has this name, so the answers are those of a first run.
  log_->use(log_->options().slot.empty() ? "floodmark_new" : log_->options().slot);
  try {
    missing_rights_ = log_->missing_rights();
  } catch (const NotPrimary&) {
    missing_rights_ = {"the source is a standby. Give the primary's address"};
  } catch (const Error& error) {
    missing_rights_ = {as_obstacle(error)};
  }
}

// A proxy or a look-alike server may fail the questions about its log, and be read all the same.
std::string ChangeMethods::as_obstacle(const Error& error) const {
  if (reads_log_ || error.transient() || error.kind() == ErrorKind::kCancelled ||
      is_about_connecting(error))
    throw;
  const std::string text = error.what();
  return text.substr(0, text.find_last_not_of('.') + 1);
}

Names ChangeMethods::obstacles_to_log(Source& source) {
  const LoggedTable table = log_->examine({log_->resolve(source.info().relation.table)}).at(0);
  const Names key = table.has_primary_key ? source.info().key : stand_in_key(table);
  Names obstacles = missing_rights_;
  if (!table.obstacle.empty()) {
    obstacles.push_back(table.obstacle);
  } else if (table.has_children) {
    obstacles.emplace_back(kHasChildren);
  } else if (std::string obstacle = obstacle_to_log(table, names_of(table.columns), key);
             !obstacle.empty()) {
    obstacles.push_back(std::move(obstacle));
  } else if (!table.refusal.empty()) {
    obstacles.push_back(table.refusal.substr(0, table.refusal.find_last_not_of('.') + 1));
  }
  return obstacles;
}

std::string ChangeMethods::obstacle_to_versions(Source& source) const {
  if (std::string obstacle = source.row_versions()->obstacle(); !obstacle.empty()) return obstacle;
  if (destination_ == nullptr || destination_->proves_unedited) return "";
  return "the destination cannot prove that it was not edited";
}

void ChangeMethods::advise(Source& source, DiscoveredTable& table) {
  if (table.strategy == kCdc) table.method = ChangeMethod::kComparison;
  if (!log_ || table.is_view) return;
  Names obstacles;
  try {
    obstacles = obstacles_to_log(source);
  } catch (const Error& error) {
    obstacles = {as_obstacle(error)};
  }
  if (reads_log_ && obstacles.empty()) {
    table.method = ChangeMethod::kLog;
    return;
  }
  if (table.strategy == kCdc && source.row_versions() != nullptr) {
    const std::string obstacle = obstacle_to_versions(source);
    if (obstacle.empty()) table.method = ChangeMethod::kRowVersions;
    if (!obstacle.empty()) table.advice.push_back("Row versions cannot be used, since " + obstacle);
  }
  for (const std::string& obstacle : obstacles)
    table.advice.push_back("The log cannot be used, since " + obstacle);
  if (!reads_log_)
    table.advice.emplace_back("To read the log, add +cdc to the scheme of --source-uri");
}

}  // namespace floodmark
