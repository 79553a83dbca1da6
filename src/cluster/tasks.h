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
  Names slices;  // Read in turn. None: the whole query.

  Completeness completeness = Completeness::kVisibleRows;
  Routes routes;
  WireSchema written;

  // On one line.
  std::string text() const;
  static ReadTask parse(const std::string& text);
  // Batches of `written`.
  std::unique_ptr<BatchStream> open(const Context& context) const;
};

// At most `count` tasks that in turn give the rows of `whole`.
std::vector<ReadTask> by_slices(const ReadTask& whole, ReadSnapshot& snapshot, std::size_t count);

struct Ticket {
  std::string uri;
  TableName table;
  LoadSpec spec;  // As much of it as decides how rows are staged.
  Routes routes;
  WireSchema written;

  std::string text() const;
  static Ticket parse(const std::string& text);
  bool fits(const LoadLayout& layout) const;
};

}  // namespace floodmark
