// A deletion vector lists the rows of one data file that are no longer in the table.
#pragma once

#include "connectors/delta/log.h"
#include "lake/positions.h"

namespace floodmark::delta {

// Returns the path of the vector's file as path_in() would, or "" if it is in the log itself.
std::string vector_path_of(const Json& descriptor);
// `path` is where that file is in the store.
lake::Positions read_vector(const Json& descriptor,
                            const std::shared_ptr<files::ObjectStore>& store,
                            const std::string& path);

// Collects the vectors of one commit in one file.
class VectorFile {
 public:
  // `id` has 32 hex digits.
  explicit VectorFile(std::string id) : id_(std::move(id)) {}

  // Returns the vector's descriptor.
  Json add(const lake::Positions& positions);
  std::string name() const;
  const std::string& bytes() const { return bytes_; }

 private:
  std::string id_;
  std::string bytes_ = "\1";
};

}  // namespace floodmark::delta
