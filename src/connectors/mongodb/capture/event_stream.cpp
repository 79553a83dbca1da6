#include "connectors/mongodb/capture/event_stream.h"

#include "base/failure.h"
#include "base/unreachable.h"
#include "connectors/mongodb/capture/document_cells.h"
#include "connectors/mongodb/capture/lookups.h"
#include "connectors/mongodb/capture/shard_moves.h"
#include "connectors/mongodb/client/bson_reading.h"

namespace floodmark::mongodb {
namespace {

using std::chrono::milliseconds;

constexpr milliseconds kWaitWhenIdle{100};
// An idle server writes to its oplog at least every twenty seconds.
constexpr milliseconds kLeastPatience{30'000};

constexpr std::uint32_t kStreamCannotGoOn = 280;

struct Follower {
  TableName name;
  WriteStrategy strategy;
  OperationTime position;
  OperationTime inexact_until;  // The table may lack a document that is changed below this.
  DocumentCells cells;
};

// Whether an update has changed only whole top-level fields.
bool is_shallow(std::string_view update) {
  bool has_path = false;
  for_each_field(nested_in(find_field(update, "updatedFields")),
                 [&has_path](const bson_iter_t& field) {
                   has_path = has_path || contains(name_of(field), ".");
                 });
  for_each_field(nested_in(find_field(update, "removedFields")),
                 [&has_path](const bson_iter_t& name) {
                   has_path = has_path || contains(plain_text(name), ".");
                 });
  return !has_path && !find_field(nested_in(find_field(update, "truncatedArrays")), "0");
}

class EventStream : public ChangeStream {
 public:
  EventStream(const SourceTerms& source, const Context& context, const StreamTerms& terms,
              const std::shared_ptr<Discoveries>& discoveries)
      : client_(source.address, context, ErrorKind::kSource),
        lookups_(client_, terms.cut, std::bind_front(&EventStream::needs_lookup, this)),
        cut_(terms.cut),
        reached_(terms.start) {
    // It starts just before the position, where all is known to have been written.
    cursor_terms_ = {.start = terms.start - 1, .wants_post_images = terms.has_post_images};
    for (const FollowedTable& table : terms.tables) {
      const std::string& bookmark = table.place.bookmark;
      by_name_[table.name.schema][table.name.name].push_back(followers_.size());
      followers_.push_back(
          {table.name,
           table.strategy,
           time_at(table.place.position),
           bookmark == kInexactCopy ? terms.now : (bookmark.empty() ? 0 : time_at(bookmark)),
           {table, source.schemas, discoveries}});
      cursor_terms_.collections.push_back(table.name);
    }
  }

  bool poll(ChangeSink& sink, milliseconds wait) override {
    if (pending_.empty()) return fetch(sink, wait);
    const ChangeEvent& event = pending_.front();
    if (open_ != event.time) {
      if (open_ && *open_ >= lookups_.shown_until()) return reach(*open_ + 1, sink);
      settle_moves(sink);
      open_ = event.time;
      sink.begin({position_of(event.time), event.micros});
      return true;
    }
    give(sink);
    pending_ = pending_.subspan(1);
    return true;
  }

  std::string bookmark(std::size_t table) const override {
    const OperationTime until = followers_.at(table).inexact_until;
    return reached_ < until ? position_of(until) : "";
  }

 private:
  bool reach(OperationTime time, ChangeSink& sink) {
    settle_moves(sink);
    open_.reset();
    reached_ = std::max(reached_, time);
    sink.reach(position_of(reached_));
    return true;
  }

  bool fetch(ChangeSink& sink, milliseconds wait) {
    if (cursor_ && cursor_->complete_below() > std::max(reached_, open_.value_or(0))) {
      moved_at_ = std::chrono::steady_clock::now();
      return reach(cursor_->complete_below(), sink);
    }
    try {
      cursor_ ? cursor_->fetch(open_ || reached_ < cut_ ? wait : kWaitWhenIdle)
              : void(cursor_.emplace(client_, cursor_terms_));
    } catch (const ServerError& error) {
      give_up(error, sink);
      return true;
    }
    pending_ = cursor_->events();
    while (!pending_.empty() && pending_.front().time < reached_) pending_ = pending_.subspan(1);
    check_progress();
    return !pending_.empty();
  }

  void check_progress() {
    const auto now = std::chrono::steady_clock::now();
    if (!pending_.empty() || !cursor_->is_behind()) moved_at_ = now;
    if (now - moved_at_ > std::max(client_.context().stall_timeout, kLeastPatience))
      throw Stalled(ErrorKind::kSource,
                    fmt::format("the change stream of {} does not move on. Check that a majority "
                                "of each replica set is up, or raise --stall-timeout.",
                                client_.location()));
  }

  // The tables that are further on may not need what is missing.
  void give_up(const ServerError& error, ChangeSink& sink) {
    if (!is_history_lost(error) && error.code() != kEventTooLarge &&
        error.code() != kStreamCannotGoOn)
      throw error;
    const std::string reason =
        is_history_lost(error)
            ? Lineage::discarded().gap
            : "the server cannot give the next change, which may be too large for an event";
    for (std::size_t table = 0; table < followers_.size(); ++table) {
      if (followers_[table].position <= std::max(reached_, open_.value_or(0)))
        sink.lose(table, reason);
    }
    reach(reached_, sink);
  }

  std::span<const std::size_t> followers_of(std::string_view database,
                                            std::string_view collection) const {
    const auto own = by_name_.find(database);
    if (own == by_name_.end()) return {};
    const auto found = own->second.find(collection);
    return found != own->second.end() ? found->second : std::span<const std::size_t>();
  }

  bool needs_lookup(const ChangeEvent& event) const {
    return event.operation == "update" && event.document.empty() &&
           !followers_of(event.database, event.collection).empty();
  }

  void give(ChangeSink& sink) {
    const ChangeEvent& event = pending_.front();
    if (event.key.empty()) return give_other(event, sink);
    using enum ShardMoves::Step;
    const bool may_move = event.is_in_transaction && client_.topology() == Topology::kSharded;
    const ShardMoves::Step step = may_move ? moves_.take(event) : kGive;
    if (step == kHold) return;
    for_each_follower(event.database, event.collection, sink, [&](std::size_t table) {
      if (step == kGiveHeldDeleteFirst) give_delete(table, event.key, sink);
      give_change(table, sink);
    });
  }

  // Visits those to which the open transaction is new.
  template <typename Visit>
  void for_each_follower(std::string_view database, std::string_view collection, ChangeSink& sink,
                         Visit visit) {
    for (const std::size_t table : followers_of(database, collection)) {
      try {
        if (open_ >= followers_[table].position) visit(table);
      } catch (const BadValue& cause) {
        sink.lose(table,
                  fmt::format("the log has a document that cannot be loaded: {}", cause.what()));
      }
    }
  }

  void give_other(const ChangeEvent& event, ChangeSink& sink) const {
    // An event that names what is gone has come before this one.
    if (event.operation == "invalidate") return;
    const auto is_named = [&event](std::string_view part, const std::string& name) {
      const auto field = find_field(event.new_name, part);
      return field && plain_text(*field) == name;
    };
    for (std::size_t table = 0; table < followers_.size(); ++table) {
      const auto& [database, collection] = followers_[table].name;
      const bool is_about =
          event.database.empty() || (event.database == database &&
                                     (event.collection.empty() || event.collection == collection));
      if (is_about || (is_named("db", database) && is_named("coll", collection)))
        sink.lose(table, fmt::format("the log has the event {} for it", event.operation));
    }
  }

  void settle_moves(ChangeSink& sink) {
    for (const auto& [name, doubts] : moves_.take_doubts()) {
      const TableName collection{name.first, name.second};
      if (followers_of(name.first, name.second).empty()) continue;
      std::vector<std::string_view> keys;
      for (const ShardMoves::Doubtful& doubt : doubts) keys.push_back(doubt.key);
      lookups_.find_each_at(
          collection, keys, open_.value(), [&](std::size_t i, const Lookups::One& found) {
            for_each_follower(collection.schema, collection.name, sink,
                              [&](std::size_t table) { settle(table, doubts[i], found, sink); });
          });
    }
  }

  void settle(std::size_t table, const ShardMoves::Doubtful& doubt, const Lookups::One& found,
              ChangeSink& sink) {
    Follower& follower = followers_[table];
    const bool exists = !found.document.empty();
    if (!found.is_exact && (exists || doubt.has_other_key) && keeps_every_change(follower.strategy))
      return sink.lose(table, "a transaction may have moved a document between shards");
    if (!exists) return give_delete(table, doubt.key, sink);
    // The insert on its new shard says all, unless the old one has given an earlier state since.
    if (doubt.events > 1)
      sink.change(table, Operation::kUpdate, {}, follower.cells.of_document(found.document));
  }

  void give_delete(std::size_t table, std::string_view key, ChangeSink& sink) {
    sink.change(table, Operation::kDelete, followers_[table].cells.of_key(key), {});
  }

  void give_change(std::size_t table, ChangeSink& sink) {
    const ChangeEvent& event = pending_.front();
    Follower& follower = followers_[table];
    DocumentCells& cells = follower.cells;
    if (event.operation == "delete") return give_delete(table, event.key, sink);
    const Operation operation =
        event.operation == "insert" ? Operation::kInsert : Operation::kUpdate;
    if (!event.document.empty()) {
      // A replacement may spell the numbers in its _id otherwise.
      const LogRow before = event.operation == "replace" ? cells.of_key(event.key) : LogRow();
      former_.assign(before.begin(), before.end());
      return sink.change(table, operation, former_, cells.of_document(event.document));
    }
    if (!needs_lookup(event))
      return sink.lose(table, fmt::format("the log has the event {} for it", event.operation));
    if (keeps_every_change(follower.strategy))
      return sink.lose(
          table, "the server has no image of an updated document (changeStreamPreAndPostImages)");

    const Names& found = lookups_.find(pending_);
    if (found.size() > 1) return sink.lose(table, "two of its documents have one _id");
    if (!found.empty()) return sink.change(table, operation, {}, cells.of_document(found[0]));
    // The document has been deleted since, and only some strategies keep its row.
    if (follower.strategy == kCdc) return;
    if (!is_shallow(event.update)) {
      const auto [document, is_exact] = lookups_.find_at(follower.name, event.key, event.time);
      if (is_exact && !document.empty())
        return sink.change(table, operation, {}, cells.of_document(document));
    }
    if (event.time >= follower.inexact_until)
      sink.change(table, operation, {}, cells.of_update(event.key, event.update));
  }

  Client client_;
  CursorTerms cursor_terms_;
  std::optional<ChangeCursor> cursor_;
  Lookups lookups_;
  std::vector<Follower> followers_;
  std::map<std::string, std::map<std::string, std::vector<std::size_t>, std::less<>>, std::less<>>
      by_name_;
  std::span<const ChangeEvent> pending_;
  std::optional<OperationTime> open_;
  OperationTime cut_;
  OperationTime reached_;
  ShardMoves moves_;
  std::vector<LogCell> former_;
  std::chrono::steady_clock::time_point moved_at_ = std::chrono::steady_clock::now();
};

}  // namespace

std::unique_ptr<ChangeStream> open_stream(const SourceTerms& source, const Context& context,
                                          const StreamTerms& terms,
                                          const std::shared_ptr<Discoveries>& discoveries) {
  return std::make_unique<EventStream>(source, context, terms, discoveries);
}

}  // namespace floodmark::mongodb
