// Fetches the documents that updates have changed, where the stream has no image of them.
// It reads many at once, as they were at the last of their changes, so that the tables then agree.
#pragma once

#include <span>
#include <unordered_map>

#include "connectors/mongodb/capture/change_cursor.h"

namespace floodmark::mongodb {

class Lookups {
 public:
  using Wants = std::function<bool(const ChangeEvent&)>;
  struct One {
    std::string document;  // Empty if there is none.
    bool is_exact;         // If not, it is as it was at some later time.
  };

  // The client must outlive it. A run may end at `cut`, so no group of changes spans that.
  Lookups(const Client& client, OperationTime cut, Wants wants)
      : client_(client), cut_(cut), wants_(std::move(wants)) {}

  // Returns each document that has the first event's _id. The others are those that follow it.
  const Names& find(std::span<const ChangeEvent> events);
  // The documents that it gave may show changes up to this time.
  OperationTime shown_until() const { return until_; }

  // Fetches one document as it was at that time.
  One find_at(const TableName& collection, std::string_view key, OperationTime time) const;
  // Does so for many, and is quick if few of them exist. `visit` gets each key's position.
  void find_each_at(const TableName& collection, std::span<const std::string_view> keys,
                    OperationTime time,
                    const std::function<void(std::size_t, const One&)>& visit) const;

 private:
  struct Reply {
    Document document;
    bool is_exact;
  };

  void fetch(std::span<const ChangeEvent> events);
  bool fetch_from(const TableName& collection, const Document& ids, std::size_t count);
  One find_any(const TableName& collection, std::span<const std::string_view> keys,
               OperationTime time) const;
  Reply ask(const TableName& collection, const Document& ids, const Json& extent,
            OperationTime time) const;

  const Client& client_;
  OperationTime cut_;
  Wants wants_;
  OperationTime until_ = 0;
  std::size_t reach_ = kMostEvents;
  std::unordered_map<std::string, Names> found_;

  static constexpr std::size_t kMostEvents = 2000;
};

}  // namespace floodmark::mongodb
