// Reads that see one state of a source's data.
#pragma once

#include <functional>

#include "contract/query.h"
#include "data/batch.h"

namespace floodmark {

enum class Completeness : std::uint8_t {
  kVisibleRows,  // The rows that this user may see.
  kEveryRow,     // Fail rather than let a policy hide a row.
};

class ParallelReads;

class ReadSnapshot {
 public:
  virtual ~ReadSnapshot() = default;

  // `columns` are those of Source::schema(query), each with the transport wanted. The stream must
  // not outlive the snapshot.
  virtual std::unique_ptr<BatchStream> read(const Query& query, const WireSchema& columns) = 0;
  // Fails if the reads cannot be trusted, as when the table was dropped meanwhile. A Source whose
  // snapshot was not ended must be discarded.
  virtual void end() = 0;
  // Whether end() may follow a stream that was dropped before its end.
  virtual bool can_stop_early() const { return true; }
  // Returns null unless other connections can read in this snapshot.
  virtual ParallelReads* parallel() { return nullptr; }
};

class ParallelReads {
 public:
  virtual ~ParallelReads() = default;

  // Returns values for Query::slice, of a few megabytes each, that in order cover the query's rows.
  // Returns none if the query is better read whole.
  virtual Names slices(const Query& query) = 0;
  // Opens the same snapshot on a new connection, for another thread.
  virtual std::unique_ptr<ReadSnapshot> fork() = 0;
  // Returns a value for Relation::snapshot, by which another process can read in this snapshot.
  virtual std::string share() = 0;
};

// Serves a source that has no snapshots, or that wraps another's.
class PlainReads : public ReadSnapshot {
 public:
  using Read = std::function<std::unique_ptr<BatchStream>(const Query&, const WireSchema&)>;

  explicit PlainReads(
      Read read, std::function<void()> end = [] {})
      : read_(std::move(read)), end_(std::move(end)) {}

  std::unique_ptr<BatchStream> read(const Query& query, const WireSchema& columns) override {
    return read_(query, columns);
  }
  void end() override { end_(); }

 private:
  Read read_;
  std::function<void()> end_;
};

}  // namespace floodmark
