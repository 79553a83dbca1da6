// Keeps the changes of one flush until they are applied: in memory, and past a limit in a file.
#pragma once

#include "base/file.h"
#include "contract/change_log.h"

namespace floodmark {

// The file that the spools of one flush share. It holds unmasked values, so it has no name.
class SpillFile {
 public:
  // Returns where the bytes begin.
  std::int64_t append(std::string_view bytes);
  std::string read(std::int64_t offset, std::size_t size) const;

 private:
  std::optional<File> file_;
  std::int64_t size_ = 0;
};

struct SpooledChange {
  Operation operation = Operation::kInsert;
  std::string_view position;
  std::int64_t micros = 0;
  std::vector<LogCell> cells;
  std::vector<LogCell> former_key;  // Empty unless the row has moved from another key.
};

// One table's changes, in the order of the log.
class ChangeSpool {
 public:
  // Where a value's bytes are.
  struct Place {
    std::uint32_t piece = 0;
    std::uint32_t start = 0;
    std::uint32_t size = 0;
  };

  // Reads the changes in turn. Any number may read one spool, once it is no longer written.
  class Reader {
   public:
    explicit Reader(const ChangeSpool& spool) : spool_(spool) {}

    // The result is valid until the next call, and null at the end.
    SpooledChange* next();
    // The value must be of the latest change.
    Place place_of(const LogCell& cell) const;

   private:
    template <typename T>
    T take();
    void take_cells(std::vector<LogCell>& cells);

    const ChangeSpool& spool_;
    std::size_t pieces_read_ = 0;
    std::int64_t rows_read_ = 0;
    std::size_t retractions_passed_ = 0;
    std::string loaded_;
    std::string_view piece_;
    std::size_t at_ = 0;
    SpooledChange change_;
  };

  explicit ChangeSpool(std::shared_ptr<SpillFile> file) : file_(std::move(file)) {}

  // Returns the bytes of memory that the change takes.
  std::size_t add(const SpooledChange& change);
  // Takes back the changes from this row on.
  void retract_from(std::int64_t row) { retractions_.emplace_back(row, rows_); }
  void spill();

  std::int64_t rows() const { return rows_; }
  std::string read(const Place& place) const;

 private:
  // A change never spans two pieces.
  struct Piece {
    std::string bytes;  // Empty once it is in the file.
    std::int64_t offset = 0;
    std::size_t size = 0;
  };

  std::shared_ptr<SpillFile> file_;
  std::vector<Piece> pieces_;
  std::size_t spilled_ = 0;
  std::int64_t rows_ = 0;
  std::vector<std::pair<std::int64_t, std::int64_t>> retractions_;
};

}  // namespace floodmark
