// Which rows a DBReader reads next. Pass a strategy to DBReader::run, and commit it when the rows
// are safe:
//
//   floodmark::IncrementalBatchStrategy strategy(store, {.step = 1000});
//   for (const floodmark::Window& window : strategy.batches(reader)) {
//     writer.run(reader.run(strategy));
//     strategy.commit();
//   }
//
// Only commit() saves a mark, so an exception leaves it where it was. A strategy serves one thread
// and one mark, and its store must outlive it.
#pragma once

#include <atomic>
#include <iterator>
#include <map>
#include <memory>
#include <optional>

#include "floodmark/hwm.h"
#include "floodmark/window.h"

namespace floodmark {

class DBReader;
struct Reading;

class ReadStrategy {
 public:
  ReadStrategy() = default;
  ReadStrategy(const ReadStrategy&) = delete;
  ReadStrategy& operator=(const ReadStrategy&) = delete;
  virtual ~ReadStrategy() = default;

  // The lower and upper edge of the latest window. Both are unset before there is one.
  const Edge& current() const { return window_.start; }
  const Edge& next() const { return window_.stop; }

 protected:
  friend class DBReader;
  enum class Intent : std::uint8_t { kRead, kPeek };

  // Narrows the reading's query to the window.
  virtual void narrow(Reading& reading, Intent intent) = 0;

  // Takes the reader's mark as the strategy's, and refuses a second, different one.
  void adopt(const Reading& reading);
  // Reads the mark's value from the store, and checks it against the reader's.
  void load_state(HwmStore& store, Reading& reading);
  // Moves the mark to next(). Refuses unless every stream of the window was read to its end.
  void save(HwmStore& store);

  Window window_;
  std::optional<Hwm> mark_;
  std::optional<Hwm> stored_;
  // For each reader that ran in this window, whether it got all the rows.
  std::map<std::shared_ptr<const void>, std::shared_ptr<std::atomic<bool>>> finished_;
};

// Reads every row. A reader with a mark is refused.
class SnapshotStrategy : public ReadStrategy {
  void narrow(Reading& reading, Intent intent) override;
};

// Reads (mark - offset, max], or (-inf, max] if there is no mark yet. The first run fixes the
// window, and further runs read the same one until commit().
class IncrementalStrategy : public ReadStrategy {
 public:
  explicit IncrementalStrategy(HwmStore& store, std::optional<Step> offset = std::nullopt)
      : store_(store), offset_(std::move(offset)) {}

  // Saves the mark. Does nothing if there was no run since the last commit.
  void commit();

 private:
  void narrow(Reading& reading, Intent intent) override;

  HwmStore& store_;
  std::optional<Step> offset_;
  bool fixed_ = false;
};

struct BatchOptions {
  Step step;
  std::optional<Value> start;  // Empty: the least value in the source.
  std::optional<Value> stop;   // Empty: the greatest value in the source.
};

// Reads [start, start + step], then (previous, previous + step], up to stop.
class BatchStrategy : public ReadStrategy {
 public:
  // A range of the windows, which can be iterated once. It keeps the reader's session open between
  // them.
  class Batches {
   public:
    class Iterator {
     public:
      using value_type = Window;
      using difference_type = std::ptrdiff_t;

      explicit Iterator(BatchStrategy& strategy) : strategy_(&strategy) {}
      const Window& operator*() const { return strategy_->window_; }
      Iterator& operator++() {
        strategy_->advance();
        return *this;
      }
      void operator++(int) { ++*this; }
      bool operator==(std::default_sentinel_t /*end*/) const { return !strategy_->stop_; }

     private:
      BatchStrategy* strategy_;
    };

    Iterator begin() const { return Iterator(*strategy_); }
    std::default_sentinel_t end() const { return {}; }

   private:
    friend class BatchStrategy;
    Batches(BatchStrategy& strategy, std::shared_ptr<void> session)
        : strategy_(&strategy), session_(std::move(session)) {}

    BatchStrategy* strategy_;
    std::shared_ptr<void> session_;
  };

  [[nodiscard]] Batches batches(const DBReader& reader);

 protected:
  BatchStrategy(HwmStore* store, BatchOptions options)
      : store_(store), options_(std::move(options)) {}

  void narrow(Reading& reading, Intent intent) override;
  void advance();

  HwmStore* store_;
  BatchOptions options_;
  std::optional<Value> stop_;  // Set while there is a batch.
};

class SnapshotBatchStrategy : public BatchStrategy {
 public:
  explicit SnapshotBatchStrategy(BatchOptions options)
      : BatchStrategy(nullptr, std::move(options)) {}
};

// Begins above the stored mark if there is one, and ends where the data does.
class IncrementalBatchStrategy : public BatchStrategy {
 public:
  IncrementalBatchStrategy(HwmStore& store, BatchOptions options)
      : BatchStrategy(&store, std::move(options)) {}

  // Saves the mark. Going on to the next batch without it is an error, since a later commit would
  // skip this one's rows.
  void commit();
};

}  // namespace floodmark
