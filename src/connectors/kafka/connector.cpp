#include "connectors/kafka/connector.h"

#include "connectors/kafka/source.h"
#include "connectors/records/record_source.h"

namespace floodmark::kafka {
namespace {

class KafkaConnector : public Connector {
 public:
  KafkaConnector(const Uri& uri, const Context& context)
      : Connector(context), settings_(Settings::parse(uri)) {}

  std::string table_for(const std::string& typed, const std::string& /*otherwise*/) const override {
    return records::whole_name(typed, "Kafka");
  }
  std::string name_elsewhere(const std::string& typed) const override {
    return records::without_dots(typed);
  }
  WriteStrategy usual_strategy() const override { return WriteStrategy::kAppend; }
  std::string usual_cursor() const override { return settings_.column("offset"); }

  std::unique_ptr<Source> open_source(const Relation& relation) override {
    return open_topic(settings_, context(), relation, lessons_);
  }

 private:
  Settings settings_;
  std::shared_ptr<records::Lessons> lessons_ = std::make_shared<records::Lessons>();
};

}  // namespace

System system() { return {"Kafka", {"kafka"}, Wholeness::kNever}; }

std::shared_ptr<Connector> make_connector(const Uri& uri, const Context& context) {
  return std::make_shared<KafkaConnector>(uri, context);
}

}  // namespace floodmark::kafka
