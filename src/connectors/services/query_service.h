// What Dune and Allium share: a key, saved queries with parameters, and runs that are polled.
#pragma once

#include "web/web_connector.h"

namespace floodmark::services {

// A table of the form query:ID, or query:ID:a=1&b=2.
struct SavedQuery {
  std::string id;
  web::Pairs parameters;

  static std::optional<SavedQuery> parse(const std::string& name);
  // Removes a parameter that is for the service, and returns it.
  std::optional<std::string> take(const std::string& name);
  // Returns the four dates of the run's interval, and the parameters.
  JsonValue parameters_for(const Relation& relation) const;
};

JsonValue object_of(const web::Pairs& strings);

class QueryService : public web::WebConnector {
 protected:
  // It takes the options that both have.
  QueryService(const Context& context, UriOptions& options, std::string name,
               const std::string& usual_url, std::string key_header);

  std::int64_t width() const override { return 1; }
  web::Client& client() const { return *client_; }
  // `steps` are escaped, so that an id stays one step.
  web::Request request(const std::string& action, const Names& steps) const;
  web::WebTable table(std::string name, std::string definition,
                      std::function<void(const web::Fetch&, web::Records&)> fetch) const;
  // Starts a run, and returns the id that the reply has under this name.
  std::string start(const Names& steps, JsonValue body, std::string_view id_name) const;
  // Polls until `is_done`. If the wait ends in any other way, it cancels the run.
  void await(const std::function<bool()>& is_done, const Names& cancel_steps) const;

 private:
  std::string name_;
  std::string url_;
  std::shared_ptr<web::Login> login_;
  std::unique_ptr<web::Client> client_;
};

}  // namespace floodmark::services
