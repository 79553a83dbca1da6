// A geometry is ISO's well-known binary (WKB). Where the type has no SRID for all its values, each
// has its own after its first type code, as in PostGIS's extended WKB.
#pragma once

#include "data/type.h"

namespace floodmark {

struct Geometry {
  int srid = 0;
  std::string wkb;

  // Takes ISO's or PostGIS's WKB. `srid` is for a value that has none. Throws BadValue.
  static Geometry parse(std::string_view bytes, int srid = 0);
  // Returns the WKB with its SRID, unless that is 0.
  std::string extended() const;
  // Returns the bytes for a column of this type. Throws BadValue if that has another SRID.
  std::string bytes_for(const Type& type) const;
};

// These convert between an SRID and a coordinate reference system's name or PROJJSON. The result is
// nullopt for a system with no SRID.
std::string crs_of(int srid);
std::optional<int> srid_of(std::string_view crs);

}  // namespace floodmark
