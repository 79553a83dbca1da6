#include "connectors/kafka/connector.h"

#include "connectors/kafka/source.h"
#include "records/record_source.h"

namespace floodmark::kafka {
namespace {

class KafkaConnector : public Connector {
 public:
  KafkaConnector(const Uri& uri, const Context& context)
      : KafkaConnector(Settings::parse(uri), context) {}
  KafkaConnector(Settings settings, const Context& context)
      : Connector(context, {kAppend, settings.column("offset")}), settings_(std::move(settings)) {}

  std::string table_for(const std::string& typed, const std::string& /*otherwise*/) const override {
    return records::whole_name(typed, "Kafka");
  }
  std::string default_dest_table(const std::string& typed) const override {
    return records::without_dots(typed);
  }

  std::unique_ptr<Source> open_source(const Relation& relation) override {
    return open_topic(settings_, context(), relation, schemas_);
  }

 private:
  Settings settings_;
  std::shared_ptr<records::InferredSchemas> schemas_ = std::make_shared<records::InferredSchemas>();
};

}  // namespace

ConnectorKind kind() {
  return {.system = {"Kafka", {"kafka"}, Wholeness::kNever},
          .make = connector_of<KafkaConnector>,
          .key_copy = "_kafka_key"};
}

}  // namespace floodmark::kafka
