// A part of a read, and a planned load, as values that can go to another process.
#pragma once

#include "contract/destination.h"
#include "contract/source.h"
#include "transform/conversion.h"

namespace floodmark {

struct ReadTask {
  std::string uri;
  Relation relation;
  Query query;
  Names slices;  // They are read in turn. With none, the whole query is read.
  Completeness completeness = Completeness::kVisibleRows;
  Routes routes;
  WireSchema written;

  // The text has no line break.
  std::string text() const;
  static ReadTask parse(const std::string& text);
  // The batches have the columns of `written`.
  std::unique_ptr<BatchStream> open(const Context& context) const;
};

// Splits `whole` into at most `count` tasks, keeping the order of its rows.
std::vector<ReadTask> by_slices(const ReadTask& whole, ReadSnapshot& snapshot, std::size_t count);

// Tells an executor where and how to stage its rows.
struct Ticket {
  std::string uri;
  TableName table;
  LoadSpec spec;  // Only the fields that affect staging are sent.
  Routes routes;
  WireSchema written;

  std::string text() const;
  static Ticket parse(const std::string& text);
  bool fits(const LoadLayout& layout) const;
};

}  // namespace floodmark
