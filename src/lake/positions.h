#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

namespace roaring::api {
struct roaring64_bitmap_s;
}

namespace floodmark::lake {

// A set of a data file's rows, counted from 0.
class Positions {
 public:
  Positions();
  Positions(const Positions& other);
  Positions(Positions&&) = default;
  Positions& operator=(const Positions& other) { return *this = Positions(other); }
  Positions& operator=(Positions&&) = default;
  ~Positions() = default;

  static Positions first(std::int64_t rows);
  // These take and give a deletion vector as Delta Lake and Iceberg both encode it: a magic number
  // and a Roaring bitmap. The result is nullopt if the bytes are not one.
  static std::optional<Positions> parse(std::string_view bytes);
  std::string bytes() const;

  void add(std::int64_t row);
  void remove(std::int64_t row);
  Positions& operator|=(const Positions& other);
  Positions& operator-=(const Positions& other);

  bool contains(std::int64_t row) const;
  std::int64_t size() const;
  bool empty() const { return size() == 0; }
  // Counts the rows from `start` up to `end`, which is left out.
  std::int64_t count(std::int64_t start, std::int64_t end) const;
  // Returns the first rows that are not below `start`, in order.
  std::vector<std::int64_t> some(std::int64_t start, std::int64_t most) const;

 private:
  using Bitmap = roaring::api::roaring64_bitmap_s;

  std::unique_ptr<Bitmap, void (*)(Bitmap*)> bitmap_;
};

}  // namespace floodmark::lake
