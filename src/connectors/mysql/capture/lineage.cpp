#include "connectors/mysql/capture/lineage.h"

#include <ranges>

namespace floodmark::mysql {
namespace {

constexpr std::string_view kHistoryKind = "binlog";

Lineage trace_by_file(LogServer& server, const LogPlace& place) {
  const auto at = binlog::Coordinates::parse(place.position);
  const auto& files = server.files();
  if (!files.empty() && at.file < files.begin()->first) return Lineage::discarded();
  // A server starts a new file whenever it starts, so one that was restored has another by that
  // name.
  const auto file = files.find(at.file);
  const bool is_there = file != files.end() && at.offset <= file->second &&
                        server.stamp_of(at.file) == binlog::Bookmark::parse(place.bookmark).stamp;
  return is_there ? Lineage{} : Lineage::forked();
}

// The table goes on from the last file before which the server has nothing that the table lacks.
Lineage trace_by_gtids(LogServer& server, LogPlace place, binlog::Coordinates end) {
  const binlog::GtidSet held = binlog::Bookmark::parse(place.bookmark).gtids;
  const binlog::GtidSet executed = server.executed_gtids();
  if (!executed.shares_a_source(held)) return Lineage::unrelated();
  if (!executed.has(held)) return Lineage::forked();
  if (!held.has(server.purged_gtids())) return Lineage::discarded();
  for (const auto& [file, size] : server.files() | std::views::reverse) {
    if (file > end.file || !held.has(server.gtids_before(file))) continue;
    place.position = binlog::Coordinates{file, binlog::kFirstOffset}.text();
    place.bookmark =
        binlog::Bookmark{.stamp = server.stamp_of(file), .gtids = held, .overlap_end = server.end()}
            .text();
    return {.moved = place};
  }
  return Lineage::discarded();
}

}  // namespace

std::string history_of(const LogServer& server) {
  return fmt::format("{} {} {} {}", kHistoryKind, server.id(), server.machine(),
                     server.unlogged_writes());
}

Lineage trace_place(LogServer& server, const LogPlace& place, binlog::Coordinates end) {
  const Names former = split(place.history, ' ');
  if (former.size() != 4 || former[0] != kHistoryKind) return Lineage::unrelated();
  if (former[1] != server.id()) return trace_by_gtids(server, place, end);
  Lineage lineage = trace_by_file(server, place);
  if (lineage.gap.empty() && former[3] != server.unlogged_writes())
    lineage.gap = "the server has been a replica, and has not logged what it applied";
  // A container gets a new name whenever it is made again, and keeps its files.
  if (former[2] != server.machine() && !lineage.gap.empty()) return Lineage::unrelated();
  lineage.is_related = former[2] == server.machine();
  return lineage;
}

}  // namespace floodmark::mysql
