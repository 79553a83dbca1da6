// Positions in a binlog, and what is stored beside one.
#pragma once

#include <map>

#include "contract/change_log.h"

namespace floodmark::mysql::binlog {

struct Coordinates {
  std::uint32_t file = 0;  // The number that ends its name.
  std::uint64_t offset = 0;

  static Coordinates in_file(std::string_view name, std::uint64_t offset);
  static Coordinates parse(const LogPosition& position);
  LogPosition text() const;

  auto operator<=>(const Coordinates&) const = default;
};

struct Gtid {
  std::string source;  // In MySQL a UUID, perhaps with ":tag". In MariaDB "domain-server".
  std::uint64_t number = 0;
  bool covers_earlier = false;  // MariaDB's stands for the lower numbers of its source too.
};

class GtidSet {
 public:
  // Takes either server's text. Throws BadValue.
  static GtidSet parse(std::string_view text);
  std::string text() const;

  void add(const Gtid& gtid) {
    add(gtid.source, gtid.covers_earlier ? 1 : gtid.number, gtid.number);
  }
  void add(const GtidSet& other);

  bool empty() const { return ranges_.empty(); }
  bool has(const Gtid& gtid) const { return has(gtid.source, gtid.number, gtid.number); }
  bool has(const GtidSet& other) const;
  bool shares_a_source(const GtidSet& other) const;
  // Returns the greatest number in the MariaDB domain of this GTID, or 0.
  std::uint64_t last_in_domain(const Gtid& gtid) const;

 private:
  void add(const std::string& source, std::uint64_t first, std::uint64_t last);
  bool has(const std::string& source, std::uint64_t first, std::uint64_t last) const;

  // Maps each range's first number to its last. No two ranges touch.
  std::map<std::string, std::map<std::uint64_t, std::uint64_t>> ranges_;
};

// Maps the ids of XA transactions to where they were prepared.
using PreparedPlaces = std::map<std::string, Coordinates>;

struct Bookmark {
  std::string stamp;        // Tells the position's file from another of its name.
  GtidSet gtids;            // The table has these transactions.
  PreparedPlaces prepared;  // These are still to commit or roll back.
  // After a failover, the table may have transactions from its position up to here already.
  Coordinates overlap_end;

  // Throws Error for a damaged text.
  static Bookmark parse(const std::string& text);
  std::string text() const;
};

}  // namespace floodmark::mysql::binlog
