#include "formats/columnar/parquet_maps.h"

#include <parquet/metadata.h>
#include <parquet/schema.h>

namespace floodmark::files {
namespace {

using parquet::schema::GroupNode;
using parquet::schema::NodePtr;

parquet::schema::NodeVector fields_of(const parquet::schema::Node& node) {
  parquet::schema::NodeVector fields;
  const auto* group = dynamic_cast<const GroupNode*>(&node);
  for (int i = 0; group != nullptr && i < group->field_count(); ++i)
    fields.push_back(group->field(i));
  return fields;
}

// Returns the same node if no map in it has optional keys.
NodePtr without_lax_maps(const NodePtr& node) {
  auto fields = fields_of(*node);
  for (NodePtr& field : fields) field = without_lax_maps(field);
  const bool is_map = node->logical_type()->is_map() ||
                      node->converted_type() == parquet::ConvertedType::MAP_KEY_VALUE;
  if (is_map && fields.size() == 1 && fields[0]->is_repeated()) {
    const auto entry = fields_of(*fields[0]);
    if (entry.size() == 2 && entry[0]->is_optional())
      return GroupNode::Make(node->name(), node->repetition(),
                             {GroupNode::Make("key_value", parquet::Repetition::REPEATED, entry)},
                             parquet::LogicalType::List(), node->field_id());
  }
  if (fields == fields_of(*node)) return node;
  return GroupNode::Make(node->name(), node->repetition(), fields,
                         node->logical_type()->is_nested() ? node->logical_type() : nullptr,
                         node->field_id());
}

}  // namespace

void describe_lax_maps_as_lists(parquet::FileMetaData& metadata) {
  const NodePtr root = without_lax_maps(metadata.schema()->schema_root());
  if (root == metadata.schema()->schema_root()) return;
  parquet::SchemaDescriptor described;
  described.Init(root);
  // The library has no other way to read a file by a schema that is not its own.
  const_cast<parquet::SchemaDescriptor&>(*metadata.schema()) = described;
}

}  // namespace floodmark::files
