// Turns a change into the actions of a commit.
#pragma once

#include "connectors/delta/deletion_vector.h"
#include "lake/table_format.h"

namespace floodmark::delta {

struct Definition {
  Json protocol;
  Json metadata;
};

// Returns the table's definition after the change. It equals the former one unless it must differ.
Definition definition_after(const LogState& state, const lake::Change& change,
                            bool enables_vectors);

// Returns the action that must come first in a commit.
Json commit_info(const Log& log, const LogState& state, const std::string& operation,
                 Json parameters);

class Actions {
 public:
  // `adds` maps the path of each of the table's files to its add action. `root` is the table's
  // path.
  Actions(const LogState& state, const std::map<std::string, const Json*>& adds, std::string root)
      : state_(state), adds_(adds), root_(std::move(root)) {}

  // Puts any new deletion vectors into `vectors`.
  std::vector<Json> of(const Log& log, const lake::Change& change, const Definition& after,
                       VectorFile& vectors);

 private:
  void push(const char* kind, Json body) {
    actions_.push_back(Json::object({{kind, std::move(body)}}));
  }
  void remove(const Json& add, bool changes_data);
  void add_files(const lake::Change& change);

  const LogState& state_;
  const std::map<std::string, const Json*>& adds_;
  std::string root_;
  std::int64_t now_ = lake::now_in_milliseconds();
  std::vector<Json> actions_;
};

}  // namespace floodmark::delta
