// Groups a binlog's events into the transactions that committed, and gives their changes to a sink.
// A transaction's position is that of its first event.
#pragma once

#include "connectors/mysql/binlog/followed_tables.h"

namespace floodmark::mysql::binlog {

// Reaches back in the log, for the rows of an XA transaction that commits.
class EarlierLog {
 public:
  virtual ~EarlierLog() = default;

  // Visits the events from `start` on, while that returns true. Returns false if they are purged.
  virtual bool read(Coordinates start, const std::function<bool(const Event&)>& visit) = 0;
};

inline constexpr const char* kAlteredUnlogged =
    "it was altered or made anew with no trace in the log";

struct DecoderTerms {
  std::vector<FollowedTable> tables;
  Coordinates start;
  Coordinates examined_at;  // The log has the statements that led to the definitions by here.
  bool ignores_case = false;
};

class Transactions {
 public:
  // `earlier` must outlive it. If that is null, a commit of rows that were not kept gives none.
  Transactions(const DecoderTerms& terms, EarlierLog* earlier);
  Transactions(const Transactions&) = delete;
  Transactions& operator=(const Transactions&) = delete;

  // Throws Error for a malformed event.
  void decode(const Event& event, ChangeSink& sink);

  // These two hold between transactions. The first has only the GTIDs that were read.
  const Bookmark& progress() const { return progress_; }
  Bookmark bookmark(std::size_t table) const;
  bool take_alarm() { return tables_.take_alarm(); }

 private:
  struct Place {
    Coordinates position;
    Bookmark bookmark;
    bool has_taken = false;  // It has taken a transaction inside its overlap.
    bool is_disordered = false;
  };
  // An XA transaction's events, without their bodies, and those.
  using Kept = std::vector<std::pair<Event, std::string>>;
  struct Open : Opening {
    Coordinates start;
    std::string xid;
    std::optional<Kept> kept = Kept();  // Empty once they are too many.
  };

  bool is_new(std::size_t table);
  void begin(const Event& event, const Opening& opening, ChangeSink& sink);
  void check_overlaps(ChangeSink& sink);
  void read_inside(const Event& event, ChangeSink& sink);
  void read_statement(const Event& event, ChangeSink& sink);
  void apply(const Event& event, ChangeSink& sink);
  void keep(const Event& event);
  void release(const Kept& kept);
  void prepare(const Event& event, ChangeSink& sink);
  void finish_prepared(const std::string& xid, bool commits, ChangeSink& sink);
  std::optional<Coordinates> find_prepared(const std::string& xid);
  void close(ChangeSink& sink);
  void reach(Coordinates position, ChangeSink& sink);

  std::vector<Place> places_;
  FollowedTables tables_;
  EarlierLog* earlier_;
  std::optional<Coordinates> examined_at_;  // Empty once it is passed.
  Coordinates start_;
  Coordinates overlap_end_;
  Coordinates reached_;
  Bookmark progress_;
  std::optional<Open> open_;
  std::map<std::string, Kept> kept_;
  std::size_t kept_bytes_ = 0;
  int heartbeats_inside_ = 0;
};

}  // namespace floodmark::mysql::binlog
