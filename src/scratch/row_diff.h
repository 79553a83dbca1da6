#pragma once

#include <filesystem>

#include "scratch/duckdb/session.h"

namespace floodmark {

// The multiset difference of two sets of rows, in bounded memory: what does not fit goes to a
// temporary folder. A row is two binary values: its key, and its content.
class RowDiff {
 public:
  enum class Side : std::uint8_t { kLeft, kRight };

  explicit RowDiff(const Context& context);

  static WireSchema columns();
  void add(Side side, BatchStream& rows);

  // Gives each distinct row that one side has more of, with how many more the left has. Rows of one
  // key come together.
  void visit(const std::function<void(std::string_view key, std::string_view content,
                                      std::int64_t surplus)>& visitor);

 private:
  std::shared_ptr<const std::filesystem::path> folder_;
  DuckDatabase database_;
  DuckSession session_;
};

}  // namespace floodmark
