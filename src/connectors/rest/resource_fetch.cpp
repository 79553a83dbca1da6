#include "connectors/rest/resource_fetch.h"

#include <future>

#include "connectors/rest/placeholders.h"
#include "formats/json/json_records.h"

namespace floodmark::rest {
namespace {

using web::JsonText;

std::partial_ordering order_of(const JsonText& value, const JsonText& bound) {
  if (bound.is_null()) return std::partial_ordering::unordered;
  const std::string a = value.text();
  const std::string b = bound.text();
  if (const auto number = Decimal::try_parse(a), other = Decimal::try_parse(b); number || other)
    return number && other ? *number <=> *other : std::partial_ordering::unordered;
  const auto time = Instant::try_parse(a);
  const auto other = Instant::try_parse(b);
  return time && other ? *time <=> *other : std::partial_ordering::unordered;
}

class ResourceFetch {
 public:
  ResourceFetch(web::Client& client, const std::string& base_url, const Resource& resource,
                const web::Fetch& fetch, web::Records& records)
      : client_(client),
        base_url_(base_url),
        resource_(resource),
        fetch_(fetch),
        records_(records) {
    if (!resource.incremental) return;
    start_ = fetch.start.is_null() ? resource.incremental->initial : fetch.start;
    end_ = fetch.end.is_null() ? resource.incremental->end : fetch.end;
  }

  void run() {
    if (resource_.parent == nullptr) return read({}, fetch_.width);
    web::Fetch of_parents = fetch_;
    if (resource_.incremental) of_parents.start = of_parents.end = {};
    web::Records parents(client_.context());
    fetch_resource(client_, base_url_, *resource_.parent, of_parents, parents);
    records_.depend_on(parents);
    read_children(parents);
  }

 private:
  void read_children(const web::Records& parents) {
    const files::Input input = parents.input("the records of " + resource_.parent->name);
    files::JsonRecords lines(input, "");
    std::mutex mutex;
    std::atomic<bool> has_failed = false;
    const auto next_parent = [&]() -> JsonText {
      const std::scoped_lock lock(mutex);
      while (!has_failed && !is_enough()) {
        if (block_ && taken_ < block_->records.size()) {
          const auto& [start, length, line] = block_->records[taken_++];
          return JsonText::parse(std::string_view(block_->text).substr(start, length));
        }
        block_ = lines.next();
        taken_ = 0;
        if (!block_) break;
      }
      return {};
    };
    std::vector<std::future<void>> workers(std::min(client_.limits().parallel, parents.count()));
    for (auto& worker : workers) {
      worker = std::async(std::launch::async, [&] {
        try {
          for (JsonText parent = next_parent(); parent.is_present(); parent = next_parent())
            read(parent, 1);
        } catch (...) {
          has_failed = true;
          throw;
        }
      });
    }
    for (auto& worker : workers) worker.get();
  }

  bool is_enough() const { return fetch_.relation.wants_sample && records_.count() > 0; }

  JsonText parents_field(const JsonText& parent, const web::JsonPath& path) const {
    JsonText value = path.find(parent);
    if (!value.is_present())
      fail(ErrorKind::kSource, "resource {} needs the field {}, which a record of {} lacks.",
           resource_.name, path.text(), resource_.parent->name);
    return value;
  }

  web::Listing listing_for(const JsonText& parent) const {
    const Values values = [&](const std::string& name) {
      if (name.starts_with("resources."))
        return parents_field(
            parent, web::JsonPath::parse(name.substr(name.find('.', name.find('.') + 1) + 1)));
      return name.ends_with("end_value")       ? end_
             : name.ends_with("initial_value") ? resource_.incremental.value().initial
                                               : start_;
    };
    web::Listing listing = resource_.listing;
    listing.is_child = parent.is_present();
    web::Request& request = listing.request;
    request.url = filled_url(base_url_, resource_.path, values, request);
    request.query = filled_pairs(resource_.params, values);
    request.headers = filled_pairs(resource_.headers, values);
    if (!resource_.json.is_null()) request.json = filled_json(resource_.json, values);
    if (!resource_.data.is_null())
      request.form = resource_.data.is_map() ? web::form_of(filled_pairs(resource_.data, values))
                                             : filled_text(resource_.data, values);
    return listing;
  }

  std::map<std::string, JsonText> inherited_from(const JsonText& parent) const {
    std::map<std::string, JsonText> fields;
    for (const std::string& name : resource_.from_parent)
      fields[resource_.column_from_parent(name)] =
          parents_field(parent, web::JsonPath(Names{name}));
    if (!resource_.incremental && resource_.followed() != nullptr) {
      const JsonText& cursor = fields[resource_.cursor()] = parent[resource_.parent->cursor()];
      if (!cursor.is_null()) records_.note_cursor(cursor);
    }
    return fields;
  }

  // An API need not filter by the cursor itself.
  bool is_wanted(const JsonText& cursor, bool& is_past_start) const {
    const Incremental& incremental = resource_.incremental.value();
    if (cursor.is_null() && incremental.if_missing == Incremental::IfMissing::kRaise)
      fail(ErrorKind::kSource,
           "resource {}: a record has no value at cursor_path, {}. Fix the path, or give "
           "on_cursor_value_missing: include.",
           resource_.name, incremental.path.text());
    if (cursor.is_null()) return incremental.if_missing == Incremental::IfMissing::kInclude;
    records_.note_cursor(cursor);
    if (order_of(cursor, start_) < 0) {
      is_past_start = incremental.descends;
      return false;
    }
    const std::partial_ordering to_end = order_of(cursor, end_);
    return !(to_end > 0) && (to_end != 0 || incremental.includes_end || !fetch_.end.is_null());
  }

  void read(const JsonText& parent, std::int64_t width) {
    const auto inherited = inherited_from(parent);
    web::read_pages(client_, listing_for(parent), width, [&](const web::Page& page) {
      bool is_past_start = false;
      Names objects;
      for (const JsonText& record : page.records) {
        const auto& incremental = resource_.incremental;
        const JsonText cursor = incremental ? incremental->path.find(record) : JsonText();
        if (incremental && !is_wanted(cursor, is_past_start)) continue;
        std::string& object = objects.emplace_back(web::as_object(record));
        if (incremental && incremental->column != incremental->path.names()[0])
          web::add_member(object, incremental->column, cursor.json());
        for (const auto& [name, value] : inherited) web::add_member(object, name, value.json());
      }
      records_.add(objects, page.reply);
      return !is_past_start && !is_enough();
    });
  }

  web::Client& client_;
  const std::string& base_url_;
  const Resource& resource_;
  const web::Fetch& fetch_;
  web::Records& records_;
  JsonText start_;
  JsonText end_;
  std::optional<files::JsonBlock> block_;  // It has parents, of which `taken_` are begun.
  std::size_t taken_ = 0;
};

void describe(const Setting& setting, std::set<std::string>& parts, const std::string& above) {
  const std::string name = lower(setting.name);
  if (contains(Names{"limit", "per_page", "perpage", "page_size", "pagesize", "_size", "maxresults",
                     "key", "sig", "auth", "password", "apikey", "api_key", "access_token",
                     "api_token", "auth_token", "private_token", "client_secret"},
               name))
    return;
  for (const Setting& item : setting.items) describe(item, parts, above + "." + setting.name);
  if (setting.items.empty() && !setting.is_null() && !setting.is_map() && !setting.is_list())
    parts.insert(
        fmt::format("{}.{}={}", above, setting.name,
                    filled_text(setting, [](const std::string&) { return JsonText::parse("0"); })));
}

}  // namespace

void fetch_resource(web::Client& client, const std::string& base_url, const Resource& resource,
                    const web::Fetch& fetch, web::Records& records) {
  ResourceFetch(client, base_url, resource, fetch, records).run();
}

std::string definition_of(const std::string& base_url, const Resource& resource) {
  std::set<std::string> parts;
  describe(resource.path, parts, "");
  for (const Setting& param : resource.params.items) describe(param, parts, "params");
  for (const Setting* body : {&resource.json, &resource.data}) describe(*body, parts, "");
  for (const Setting& header : resource.headers.items) {
    const auto has = [name = lower(header.name)](const std::string& word) {
      return contains(name, word);
    };
    if (std::ranges::none_of(Names{"auth", "key", "token", "secret", "cookie", "agent"}, has))
      describe(header, parts, "headers");
  }
  if (resource.incremental && !resource.incremental->end.is_null())
    parts.insert("end=" + resource.incremental->end.text());
  if (resource.listing.selector) parts.insert(resource.listing.selector->text());
  return fmt::format("{}\n{}",
                     resource.parent != nullptr
                         ? definition_of(base_url, *resource.parent)
                         : base_url.substr(0, base_url.find_last_not_of('/') + 1),
                     fmt::join(parts, "\n"));
}

}  // namespace floodmark::rest
