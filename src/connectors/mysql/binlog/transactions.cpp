#include "connectors/mysql/binlog/transactions.h"

#include "data/time_text.h"

namespace floodmark::mysql::binlog {
namespace {

// The rows of XA transactions past this are read again when they commit.
constexpr std::size_t kMostKeptBytes = std::size_t{8} << 20;
// The server sends heartbeats at the log's end, and a transaction is written whole.
constexpr int kMostHeartbeatsInside = 200;

class NoSink : public ChangeSink {
  void begin(const LoggedCommit& /*commit*/) override {}
  void change(std::size_t /*table*/, Operation /*operation*/, LogRow /*before*/,
              LogRow /*after*/) override {}
  void lose(std::size_t /*table*/, const std::string& /*reason*/) override {}
  void reach(const LogPosition& /*position*/) override {}
};

std::size_t size_of(std::string_view body) { return sizeof(Event) + body.size(); }

bool is_statement(const Event& event) {
  return event.type == EventType::kQuery || event.type == EventType::kCompressedQuery;
}

}  // namespace

Transactions::Transactions(const DecoderTerms& terms, EarlierLog* earlier)
    : tables_(terms.tables, terms.ignores_case,
              [this](std::size_t table) { return is_new(table); }),
      earlier_(earlier),
      examined_at_(terms.examined_at),
      start_(terms.start) {
  for (const FollowedTable& table : terms.tables) {
    const Place& place = places_.emplace_back(
        Place{Coordinates::parse(table.place.position), Bookmark::parse(table.place.bookmark)});
    if (place.position == start_) progress_.prepared = place.bookmark.prepared;
    overlap_end_ = std::max(overlap_end_, place.bookmark.overlap_end);
  }
}

Bookmark Transactions::bookmark(std::size_t table) const {
  const Place& place = places_.at(table);
  Bookmark bookmark = place.bookmark;
  if (reached_ <= place.position) return bookmark;
  bookmark.gtids.add(progress_.gtids);
  return {progress_.stamp, bookmark.gtids, progress_.prepared,
          reached_ < bookmark.overlap_end ? bookmark.overlap_end : Coordinates{}};
}

bool Transactions::is_new(std::size_t table) {
  Place& place = places_[table];
  const Coordinates at = open_ ? open_->start : std::max(reached_, start_);
  if (at < place.position) return false;
  if (at >= place.bookmark.overlap_end || !open_ || !open_->gtid) return true;
  const bool is_held = place.bookmark.gtids.has(*open_->gtid);
  place.is_disordered = place.is_disordered || (is_held && place.has_taken);
  place.has_taken = place.has_taken || !is_held;
  return !is_held;
}

void Transactions::decode(const Event& event, ChangeSink& sink) {
  if (event.type == EventType::kHeartbeat) {
    if (open_ && ++heartbeats_inside_ > kMostHeartbeatsInside)
      fail_malformed("a transaction that does not end");
    return;
  }
  const std::optional<Opening> opening = opening_in(event);
  if (open_ && (opening || event.type == EventType::kRotate || event.type == EventType::kFormat)) {
    tables_.lose_changed("the log has a transaction that does not end", sink);
    close(sink);
    reach(event.start, sink);
  }
  if (opening) return begin(event, *opening, sink);
  // A position in the next file needs that file's stamp.
  if (event.type == EventType::kRotate) return;
  if (event.type == EventType::kFormat) {
    progress_.stamp = stamp_of(event);
  } else if (!event.is_incidental()) {
    if (!open_) begin(event, {.micros = event.seconds * kMicrosPerSecond}, sink);
    unpack(event, [&](const Event& inner) {
      if (!open_) fail_malformed("an event after its transaction's end");
      if (!inner.is_incidental()) read_inside(inner, sink);
    });
  }
  if (!open_) reach(event.end, sink);
}

void Transactions::begin(const Event& event, const Opening& opening, ChangeSink& sink) {
  open_ = Open{opening, event.start};
  heartbeats_inside_ = 0;
  sink.begin({event.start.text(), opening.micros});
  if (event.start < overlap_end_) check_overlaps(sink);
}

void Transactions::check_overlaps(ChangeSink& sink) {
  const std::optional<Gtid>& gtid = open_->gtid;
  for (std::size_t table = 0; table < places_.size(); ++table) {
    const Place& place = places_[table];
    if (open_->start < place.position || open_->start >= place.bookmark.overlap_end) continue;
    // MariaDB does not record what a replica had before its log began.
    if (!gtid || (gtid->covers_earlier &&
                  gtid->number - 1 > std::max(place.bookmark.gtids.last_in_domain(*gtid),
                                              progress_.gtids.last_in_domain(*gtid))))
      sink.lose(table, "the new server's log may lack transactions that follow its position");
  }
}

void Transactions::read_inside(const Event& event, ChangeSink& sink) {
  if (is_statement(event)) return read_statement(event, sink);
  if (event.type == EventType::kCommit) return close(sink);
  if (event.type == EventType::kPrepare) return prepare(event, sink);
  open_->is_prepared ? keep(event) : apply(event, sink);
  if (!open_->is_group) close(sink);
}

void Transactions::read_statement(const Event& event, ChangeSink& sink) {
  using enum LoggedStatement::Kind;
  const LoggedStatement statement = statement_in(event);
  switch (statement.kind) {
    case kXaStart: open_->is_prepared = true; [[fallthrough]];
    case kBegin: open_->is_group = true; return;
    case kXaEnd: open_->xid = statement.xid; return;
    case kXaCommit:
    case kXaRollback:
      finish_prepared(statement.xid, statement.kind == kXaCommit, sink);
      return close(sink);
    case kRollback: apply(event, sink); [[fallthrough]];
    case kCommit:
      if (open_->is_prepared)
        tables_.lose_all("the log has an XA transaction that ends in an unknown way", sink);
      return close(sink);
    default:
      open_->is_prepared ? keep(event) : apply(event, sink);
      open_->is_group = open_->is_group || statement.opens_group;
      if (!open_->is_group) close(sink);
  }
}

void Transactions::apply(const Event& event, ChangeSink& sink) {
  using enum LoggedStatement::Kind;
  if (!is_statement(event)) {
    if (!tables_.read_rows(event, sink))
      tables_.lose_all(fmt::format("the log has an event of type {}, which does not tell its rows",
                                   static_cast<int>(event.type)),
                       sink);
    return;
  }
  // A rollback is logged only if some table cannot undo its rows. These tables have undone theirs.
  const LoggedStatement statement = statement_in(event);
  if (statement.kind == kRollback || statement.kind == kRollbackPart)
    tables_.lose_changed("the log has rows of it that were rolled back", sink);
  tables_.read_statement(statement, sink);
}

void Transactions::keep(const Event& event) {
  std::optional<Kept>& kept = open_->kept;
  if (!kept) return;
  if (kept_bytes_ + size_of(event.body) <= kMostKeptBytes) {
    kept_bytes_ += size_of(event.body);
    kept->emplace_back(event, event.body);
    return;
  }
  release(*kept);
  kept.reset();
}

void Transactions::release(const Kept& kept) {
  for (const auto& [event, body] : kept) kept_bytes_ -= size_of(body);
}

void Transactions::prepare(const Event& event, ChangeSink& sink) {
  const std::string xid = open_->xid;
  finish_prepared(xid, false, sink);
  progress_.prepared[xid] = open_->start;
  if (auto kept = std::exchange(open_->kept, std::nullopt)) kept_[xid] = *std::move(kept);
  const bool has_one_phase = ByteReader(event.body).number(1) != 0;
  if (has_one_phase) finish_prepared(xid, true, sink);
  close(sink);
}

void Transactions::finish_prepared(const std::string& xid, bool commits, ChangeSink& sink) {
  const auto place = progress_.prepared.extract(xid);
  if (auto kept = kept_.extract(xid)) {
    release(kept.mapped());
    for (auto& [event, body] : kept.mapped()) {
      event.body = body;
      if (commits) apply(event, sink);
    }
    return;
  }
  if (!commits || earlier_ == nullptr) return;
  const std::optional<Coordinates> start = place ? place.mapped() : find_prepared(xid);
  bool is_whole = false;
  const auto replay = [&](const Event& event) {
    if (event.start < start.value()) return true;
    unpack(event, [&](const Event& inner) {
      is_whole = inner.type == EventType::kPrepare;
      const bool is_frame = is_whole || opening_in(inner) || inner.type == EventType::kRotate ||
                            inner.type == EventType::kFormat;
      if (!is_frame && !inner.is_incidental()) apply(inner, sink);
    });
    return !is_whole;
  };
  if (!start || !earlier_->read(*start, replay) || !is_whole)
    tables_.lose_all("an XA transaction has committed whose rows are no longer in the log", sink);
}

// It was prepared before the tables were copied, or on another server. Any others that were are
// noted too, so that the log is searched only once.
std::optional<Coordinates> Transactions::find_prepared(const std::string& xid) {
  NoSink nowhere;
  for (std::uint32_t file = open_->start.file; file > 0; --file) {
    const Coordinates first{file, kFirstOffset};
    Transactions scan({.start = first}, nullptr);
    const bool is_kept = earlier_->read(first, [&](const Event& event) {
      if (event.end.file != file || event.start >= open_->start) return false;
      scan.decode(event, nowhere);
      return true;
    });
    if (!is_kept) break;
    const auto found = scan.progress_.prepared.extract(xid);
    if (file == open_->start.file) progress_.prepared.merge(scan.progress_.prepared);
    if (found) return found.mapped();
  }
  return std::nullopt;
}

void Transactions::close(ChangeSink& sink) {
  for (std::size_t table = 0; open_->start < overlap_end_ && table < places_.size(); ++table) {
    if (places_[table].is_disordered)
      sink.lose(table, "the new server has its transactions in another order");
  }
  if (open_->gtid) progress_.gtids.add(*open_->gtid);
  if (open_->kept) release(*open_->kept);
  open_.reset();
  tables_.forget_changed();
}

void Transactions::reach(Coordinates position, ChangeSink& sink) {
  if (examined_at_ && position >= *examined_at_) {
    examined_at_.reset();
    for (std::size_t table = 0; table < places_.size(); ++table) {
      if (tables_.alterations(table).are_unexplained(places_[table].bookmark.overlap_end ==
                                                     Coordinates{}))
        sink.lose(table, kAlteredUnlogged);
    }
  }
  reached_ = position;
  sink.reach(position.text());
}

}  // namespace floodmark::mysql::binlog
