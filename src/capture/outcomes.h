#pragma once

#include <deque>

#include "capture/member.h"

namespace floodmark {

// The outcomes of all the tables that the run has met, in that order.
class Outcomes {
 public:
  // In a stream, a table that fails is tried again later.
  Outcomes(const Context& context, bool is_stream) : context_(context), is_stream_(is_stream) {}

  Outcome& of(const NamedRequest& table);
  const std::deque<Outcome>& all() const { return all_; }
  // Thread-safe for different members.
  void fail(Member& member, const Error& error) const;
  // Does the work, and fails the member on an error that concerns it alone. Returns whether it
  // succeeded.
  bool attempt(Member& member, const std::function<void()>& work) const;

 private:
  const Context& context_;
  bool is_stream_;
  mutable std::mutex mutex_;  // Keeps the warnings from overlapping.
  std::deque<Outcome> all_;
  std::map<std::string, Outcome*> by_name_;
};

}  // namespace floodmark
