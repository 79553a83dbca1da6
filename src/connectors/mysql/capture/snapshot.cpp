#include "connectors/mysql/capture/snapshot.h"

#include "base/failure.h"
#include "connectors/mysql/capture/recent_commits.h"
#include "connectors/mysql/capture/table_facts.h"
#include "data/number_text.h"

namespace floodmark::mysql {
namespace {

binlog::DecoderTerms terms_for(LogServer& server, const std::vector<LoggedTable>& tables) {
  binlog::DecoderTerms terms{.start = server.end(), .ignores_case = server.ignores_case()};
  for (const LoggedTable& table : tables)
    terms.tables.push_back({.name = table.name,
                            .place = {.position = terms.start.text(),
                                      .bookmark = binlog::Bookmark().text(),
                                      .definition = table.definition},
                            .definition = table.definition});
  return terms;
}

// The definitions are stored with the snapshot's position, so they must be those that hold at it.
void check_unaltered(LogServer& server, const std::vector<LoggedTable>& tables) {
  for (const LoggedTable& table : tables) {
    if (examine_table(server, table.name).definition != table.definition)
      throw Error(ErrorKind::kSource,
                  fmt::format("table {} was altered just now.", to_string(table.name)),
                  Persistence::kTransient);
  }
}

class SnapshotPlacer {
 public:
  SnapshotPlacer(LogServer& server, LogConnection& reader, const std::vector<LoggedTable>& tables,
                 CellDecoders& decoders)
      : server_(server),
        reader_(reader),
        terms_(terms_for(server, tables)),
        dump_(server.dump_terms(), terms_.start),
        earlier_(server.dump_terms()),
        log_(terms_, &earlier_),
        recent_(tables, log_, decoders) {}

  bool take_alarm() { return log_.take_alarm(); }

  std::optional<LogSnapshot> attempt() {
    binlog::GtidSet gtids = server_.executed_gtids();
    const LogPosition before = server_.end().text();
    const std::size_t committing = server_.committing();
    reader_.hold_snapshot();
    const LogPosition after = (server_.is_mariadb() ? stated_position() : server_.end()).text();
    if (after < before) return std::nullopt;
    while (recent_.reached() < after) log_.decode(dump_.next(), recent_);
    const auto count = server_.is_mariadb() ? check_stated() : find_count(before, committing);
    if (!count) return std::nullopt;

    const auto& commits = recent_.commits();
    const bool has_all = *count == commits.size();
    binlog::Bookmark bookmark = has_all ? log_.progress() : commits[*count].before;
    bookmark.gtids.add(gtids);
    return LogSnapshot{
        nullptr,
        {has_all ? after : commits[*count].position, reader_.activity()->clock().value().micros},
        bookmark.text(),
        true};
  }

 private:
  binlog::Coordinates stated_position() {
    std::map<std::string, std::string> status;
    for (const Row& row : reader_.query("SHOW STATUS LIKE 'binlog_snapshot_%'"))
      status[lower(cell(row, 0))] = cell(row, 1);
    return binlog::Coordinates::in_file(status["binlog_snapshot_file"],
                                        parse_integer(status["binlog_snapshot_position"]));
  }

  // MariaDB's position may pass an XA transaction a moment before that is visible.
  std::optional<std::size_t> check_stated() {
    auto& commits = recent_.commits();
    const auto counts = recent_.fitting_counts(reader_);
    if (!counts || (!counts->empty() && counts->back() == commits.size())) return commits.size();
    commits.erase(
        commits.begin(),
        commits.begin() +
            (counts->empty() ? std::ssize(commits) : static_cast<std::ptrdiff_t>(counts->back())));
    return std::nullopt;
  }

  // Of the transactions before `before`, all but the last `committing` were visible already.
  std::optional<std::size_t> find_count(const LogPosition& before, std::size_t committing) {
    auto& commits = recent_.commits();
    const auto visible =
        std::ranges::lower_bound(commits, before, {}, &RecentCommits::Commit::position) -
        commits.begin() - static_cast<std::ptrdiff_t>(committing);
    has_floor_ = has_floor_ || visible >= 0;
    if (!has_floor_) return std::nullopt;
    commits.erase(commits.begin(), commits.begin() + std::max<std::ptrdiff_t>(visible, 0));
    const auto counts = recent_.fitting_counts(reader_);
    if (!counts || counts->empty()) return std::nullopt;
    // The counts that fit differ in no row that was looked at.
    for (std::size_t i = counts->front(); i < counts->back(); ++i) {
      if (commits[i].is_blind) return std::nullopt;
    }
    return counts->back();
  }

  LogServer& server_;
  LogConnection& reader_;
  binlog::DecoderTerms terms_;
  Dump dump_;
  EarlierDumps earlier_;
  binlog::Transactions log_;
  RecentCommits recent_;
  bool has_floor_ = false;  // All that precedes the recent commits is visible.
};

}  // namespace

LogSnapshot place_snapshot(LogServer& server, LogConnection& reader,
                           const std::vector<LoggedTable>& tables, CellDecoders& decoders,
                           std::chrono::milliseconds patience) {
  const auto deadline = std::chrono::steady_clock::now() + patience;
  SnapshotPlacer placer(server, reader, tables, decoders);
  for (int attempts = 0;; ++attempts) {
    std::optional<LogSnapshot> snapshot = placer.attempt();
    if (snapshot || placer.take_alarm()) check_unaltered(server, tables);
    if (snapshot) {
      reader.end_snapshot();
      return *std::move(snapshot);
    }
    if (std::chrono::steady_clock::now() >= deadline) break;
    server.dump_terms().context.cancel.sleep(std::chrono::milliseconds(std::min(attempts, 20)));
  }
  fail(ErrorKind::kBusy,
       "no snapshot of {} could be matched with its log. Either a commit is waiting, as for a "
       "semi-synchronous replica, or a table with no key is written without pause. Give that a "
       "primary key, or raise --lock-timeout.",
       reader.location());
}

}  // namespace floodmark::mysql
