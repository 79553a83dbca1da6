#include "base/uri.h"

#include "base/secrets.h"
#include "contract/query.h"
#include "fuzz.h"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* bytes, std::size_t size) {
  using namespace floodmark;
  fuzz(bytes, size, [](const std::string& input) { redact(input); });
  fuzz(bytes, size, [](const std::string& input) { Relation::parse("query:" + input); });
  fuzz(bytes, size, [](const std::string& input) {
    const TableName table = TableName::parse(input);
    require(TableName::parse(to_string(table)) == table);
  });
  return fuzz(bytes, size, [](const std::string& input) {
    const ServerAddress address = ServerAddress::parse(Uri::parse(input));
    require(address.hosts.size() == address.ports.size());
  });
}
