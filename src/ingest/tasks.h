// A part of a read, and a planned load, as values that can go to another process.
#pragma once

#include "core/destination.h"
#include "core/source.h"
#include "transform/conversion.h"

namespace floodmark {

struct ReadTask {
  std::string uri;
  Relation relation;
  Query query;
  Names slices;          // Read in turn. None: the whole query.
  std::string snapshot;  // To join. Empty: it takes its own.
  Completeness completeness = Completeness::kVisibleRows;
  Routes routes;
  WireSchema written;

  // On one line.
  std::string text() const;
  static ReadTask parse(const std::string& text);
  // Batches of `written`.
  std::unique_ptr<BatchStream> open(const Context& context) const;
};

// At most `count` tasks that in turn give the rows of `whole`. Call inside the source's snapshot.
std::vector<ReadTask> by_slices(const ReadTask& whole, Source& source, std::size_t count);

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

// Rows in the types of the routes' sources, as convert() wants them.
std::unique_ptr<BatchStream> as_frame_is_read(std::unique_ptr<BatchStream> rows,
                                              const Routes& routes, const WireSchema& written);

}  // namespace floodmark
