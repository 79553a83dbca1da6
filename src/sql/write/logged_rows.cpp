// The statements of StagedRows that only the changes from a log need. As there, t is the target and
// s the staging table, except where a statement updates the staging table.
#include "base/failure.h"
#include "sql/write/staged_rows.h"

namespace floodmark {

void StagedRows::complete_partial_rows() {
  const auto& [columns, latest_by] = spec_.partial;
  if (columns.empty()) return;
  Names base_key;
  for (std::size_t i = 0; i < spec_.key.size(); ++i) base_key.push_back(base_key_column(i));
  const std::string is_partial = column("s", kUnsentColumn) + " IS NOT NULL";
  Names read = spec_.key;
  read.insert(read.end(), columns.begin(), columns.end());
  const std::string from = fmt::format(
      "FROM {} AS t WHERE {}", target_,
      all_of({is_current("t"), fmt::format("EXISTS (SELECT 1 FROM {} AS s WHERE {})", staging_,
                                           all_of({same_key(spec_.key, base_key), is_partial}))}));
  const std::string bases = detached(
      latest_by.empty() ? fmt::format("SELECT {} {}", dialect_.quote_all(read, "t"), from)
                        : fmt::format("SELECT {} FROM (SELECT {}, ROW_NUMBER() OVER (PARTITION BY "
                                      "{} ORDER BY {} DESC) AS "
                                      "_floodmark_place {}) ranked WHERE _floodmark_place = 1",
                                      dialect_.quote_all(read), dialect_.quote_all(read, "t"),
                                      key_terms("t"), column("t", latest_by), from));

  // From here on, t is the staging table and s the rows that the table holds.
  const std::string needs_base = column("t", kUnsentColumn) + " IS NOT NULL";
  const std::string is_live = spec_.soft_delete && !spec_.stamps_deletes()
                                  ? "NOT " + column("t", spec_.soft_delete->flag)
                                  : "";
  if (connection_.count(
          fmt::format("SELECT COUNT(*) FROM {} AS t LEFT JOIN ({}) AS s ON {} WHERE {} AND {}",
                      staging_, bases, same_key(base_key, spec_.key), all_of({needs_base, is_live}),
                      is_null("s", spec_.key[0]))) > 0)
    throw MissingBaseRow(name_);
  Assignments assignments;
  for (const std::string& name : columns) {
    assignments.emplace_back(
        name, fmt::format("CASE WHEN SUBSTR({}, {}, 1) = '1' THEN {} ELSE {} END",
                          column("t", kUnsentColumn), assignments.size() + 1, column("s", name),
                          column("t", name)));
  }
  connection_.execute(dialect_.update(staging_, assignments, fmt::format("({}) AS s", bases),
                                      all_of({same_key(base_key, spec_.key), needs_base})));
}

// A truncation deletes every key that is live before it. Its rows get negative numbers, so that a
// later change in the same transaction wins.
void StagedRows::stage_truncations(const std::vector<std::int64_t>& times) {
  const std::string commit = column("s", kCommitColumn);
  std::int64_t staged = 0;
  const auto stage = [&](std::int64_t time, std::string_view alias, const std::string& from) {
    const std::string columns =
        fmt::format("{}, {}, {}, {}, {}", kRowNumber, dialect_.quote_all(spec_.key),
                    kCommitTimeColumn, kCommitColumn, kDeletedColumn);
    const std::string keys =
        detached(fmt::format("SELECT {} FROM {}", dialect_.quote_all(spec_.key, alias), from));
    staged += connection_.execute(
        fmt::format("{} SELECT -{} - ROW_NUMBER() OVER (), {}, {}, {}, TRUE FROM ({}) live",
                    dialect_.insert_into(staging_, columns), staged, dialect_.quote_all(spec_.key),
                    time_literal(Instant::from_ticks(time, kMicrosPerSecond)), time, keys));
  };
  for (std::size_t i = 0; i < times.size(); ++i) {
    if (i == 0) stage(times[i], "t", target_ + " AS t" + where(is_current("t")));
    stage(times[i], "s",
          fmt::format("{} s WHERE NOT {} AND {} >= {} AND {} < {}", staging_,
                      column("s", kDeletedColumn), commit, i == 0 ? 0 : times[i - 1], commit,
                      times[i]));
  }
}

// Returns a column of the staged change that comes before or after s for its key.
std::string StagedRows::neighbour(const std::string& name, End end) const {
  const bool before = end == End::kLow;
  if (connection_.traits().has_lag)
    return fmt::format("{}({}) OVER (PARTITION BY {} ORDER BY {})", before ? "LAG" : "LEAD",
                       column("s", name), key_terms("s"), column("s", kCommitColumn));
  return fmt::format(
      "(SELECT {0} FROM {1} AS t WHERE {2} AND {3} {4} {5} ORDER BY {3} {6} LIMIT 1)",
      column("t", name), staging_, same_key(), column("t", kCommitColumn), before ? "<" : ">",
      column("s", kCommitColumn), before ? "DESC" : "ASC");
}

// Returns a SELECT of the number of each key's first staged change.
std::string StagedRows::first_of_each_key() {
  return detached(
      fmt::format("SELECT id FROM (SELECT {} AS id, ROW_NUMBER() OVER (PARTITION BY {} ORDER BY "
                  "{}) AS place FROM "
                  "{} s) ranked WHERE place = 1",
                  column("s", kRowNumber), key_terms("s"), column("s", kCommitColumn), staging_));
}

// Drops the changes that no reader of the source could see, and those that change no loaded column.
void StagedRows::drop_idle_versions() {
  const std::string number = column("s", kRowNumber);
  if (has_repeated_key(staging_ + " s", "s")) {
    unstage_rows(
        fmt::format("SELECT id FROM (SELECT {0} AS id, ROW_NUMBER() OVER (PARTITION BY {1}, {2} "
                    "ORDER BY {0} DESC) "
                    "AS place FROM {3} s) ranked WHERE place > 1",
                    number, key_terms("s"), column("s", kCommitColumn), staging_));
    const std::string deleted = column("s", kDeletedColumn);
    Names changed = {"1 = 0"};
    for (const std::string& name : changeable_columns()) {
      if (contains(compared_, name))
        changed.push_back(
            dialect_.differs(column("s", name), neighbour(name, End::kLow), type(name)));
    }
    unstage_rows(
        fmt::format("SELECT id FROM (SELECT {0} AS id, CASE WHEN {1} = {2} AND ({1} OR NOT {3}) "
                    "THEN 1 ELSE 0 END "
                    "AS idle FROM {4} s) judged WHERE idle = 1",
                    number, deleted, neighbour(std::string(kDeletedColumn), End::kLow),
                    any_of(changed), staging_));
  }
  // A key's first change is compared with the table. It may delete a row that is not there.
  const Names names = changeable_columns();
  const std::string firsts = first_of_each_key();
  unstage_rows(
      fmt::format("SELECT {0} FROM {1} s LEFT JOIN {2} AS t ON {3} WHERE {0} IN ({4}) AND CASE "
                  "WHEN {5} THEN {6} ELSE NOT {6}{7} END",
                  number, staging_, target_, all_of({same_key(), is_current("t")}), firsts,
                  is_null("t", spec_.key[0]), column("s", kDeletedColumn),
                  names.empty() ? "" : " AND NOT " + differs(names)));
}

RowCounts StagedRows::apply_logged_versions() {
  stage_truncations(spec_.versions.value().truncations);
  check_target_keys();
  drop_idle_versions();
  const std::string firsts = first_of_each_key();
  const std::int64_t retired = connection_.execute(
      update(stamped(spec_.validity[1], column("s", kCommitTimeColumn)), true,
             all_of({is_current("t"), same_key(),
                     fmt::format("{} IN ({})", column("s", kRowNumber), firsts)})));

  const std::string deleted = column("s", kDeletedColumn);
  const std::string versions =
      fmt::format("(SELECT {}, {}, {}, {} AS _floodmark_until FROM {} s) s WHERE NOT {}",
                  dialect_.quote_all(stored_, "s"), deleted, column("s", kCommitTimeColumn),
                  neighbour(std::string(kCommitTimeColumn), End::kHigh), staging_, deleted);
  const std::int64_t opened = connection_.execute(fmt::format(
      "{} SELECT {}, {}, s._floodmark_until FROM {}",
      dialect_.insert_into(inserted_,
                           dialect_.quote_all(stored_) + ", " + dialect_.quote_all(spec_.validity)),
      dialect_.quote_all(stored_, "s"), column("s", kCommitTimeColumn), versions));

  // Each version that was closed is followed by an update or by a delete.
  const std::int64_t still_open = connection_.count(fmt::format(
      "SELECT COUNT(*) FROM (SELECT {}, {} AS later FROM {} s) s WHERE NOT {} AND later IS NULL",
      deleted, neighbour(std::string(kCommitColumn), End::kHigh), staging_, deleted));
  const std::int64_t deletes =
      connection_.count(fmt::format("SELECT COUNT(*) FROM {} s WHERE {}", staging_, deleted));
  const std::int64_t updates = retired + opened - still_open - deletes;
  return {.inserted = opened - updates, .updated = updates, .deleted = deletes};
}

}  // namespace floodmark
