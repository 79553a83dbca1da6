#include "contract/connector.h"

#include "base/failure.h"

namespace floodmark {
namespace {

[[noreturn]] void refuse_writing() {
  refuse(
      "the destination's system can only be a source. floodmark connectors lists those that can be "
      "written.");
}

}  // namespace

std::unique_ptr<Destination> Connector::open_destination(const TableName& /*table*/) {
  refuse_writing();
}

std::vector<TableName> Connector::loaded_tables() { refuse_writing(); }

}  // namespace floodmark
