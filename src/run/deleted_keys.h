#pragma once

#include "contract/connector.h"
#include "run/row_copier.h"

namespace floodmark {

// The row versions did not account for the table. Nothing was committed, and a comparison will do.
class CompareInstead : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

// Gives the load a delete for each key in the scan's shrunken ranges that the table has and the
// source does not. It reads only keys, from both. Returns how many deletes there were.
std::int64_t write_deleted_keys(const Copy& copy, ReadSnapshot& snapshot, Connector& destination,
                                const VersionScan& scan);

}  // namespace floodmark
