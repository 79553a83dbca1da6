#include "connectors/services/google_reports.h"

#include "base/failure.h"

namespace floodmark::services {
namespace {

// A field with no dot is a metric.
Names fields_in(std::string_view list) {
  Names fields;
  for (const std::string& word : split(replace_all(replace_all(list, ",", " "), "\n", " "), ' ')) {
    const std::string field(trim(word));
    if (!std::ranges::all_of(field, [](char c) { return is_word_char(c) || c == '.'; }))
      refuse("{} is not the name of a field of Google Ads.", excerpt(field, 60));
    if (!field.empty()) fields.push_back(contains(field, ".") ? field : "metrics." + field);
  }
  return fields;
}

// A field that can change, such as a status, is no part of a key: its row would then be there
// twice.
const std::vector<Report>& built_in_reports() {
  static const auto reports = [] {
    std::vector<Report> all;
    const auto add = [&all](const std::string& name, const std::string& resource,
                            const std::string& key, const std::string& values) {
      all.push_back({name + "_report_daily", resource, fields_in(replace_all(key, "$", resource)),
                     fields_in(replace_all(values, "$", resource))});
    };
    const std::string segments = " segments.date segments.ad_network_type segments.device";
    const std::string group = "campaign.id ad_group.id ";
    const std::string usual =
        "active_view_impressions active_view_measurability active_view_measurable_cost_micros "
        "active_view_measurable_impressions "
        "active_view_viewability clicks conversions conversions_value cost_micros impressions "
        "interactions interaction_event_types view_through_conversions";
    const std::string search =
        "absolute_top_impression_percentage average_cpc clicks conversions_from_interactions_rate "
        "cost_micros ctr impressions top_impression_percentage view_through_conversions ";
    add("account", "customer", segments, usual);
    add("campaign", "campaign", "campaign.id" + segments, usual);
    add("ad_group", "ad_group", group + segments, usual);
    add("ad", "ad_group_ad", group + "$.ad.id" + segments, usual);
    add("audience", "ad_group_audience_view", group + "ad_group_criterion.criterion_id" + segments,
        usual);
    add("keyword", "keyword_view", group + "ad_group_criterion.criterion_id" + segments, usual);
    add("click", "click_view", group + "$.gclid segments.date", "clicks");
    add("landing_page", "landing_page_view",
        group + "$.unexpanded_final_url $.resource_name segments.date",
        "average_cpc clicks cost_micros ctr impressions mobile_friendly_clicks_percentage "
        "speed_score valid_accelerated_mobile_pages_clicks_percentage");
    add("search_keyword", "keyword_view",
        group + "$.resource_name ad_group_criterion.criterion_id segments.date",
        search + "average_cpm conversions_value");
    add("search_term", "search_term_view",
        group + "$.resource_name $.search_term segments.date segments.search_term_match_type",
        search + "$.status conversions conversions_from_interactions_value_per_interaction");
    add("lead_form_submission_data", "lead_form_submission_data", "$.resource_name",
        group +
            "ad_group_ad.ad.id $.gclid $.submission_date_time $.lead_form_submission_fields "
            "$.custom_lead_form_submission_fields");
    add("local_services_lead", "local_services_lead", "$.id",
        "$.creation_date_time $.contact_details $.credit_details.credit_state "
        "$.credit_details.credit_state_last_update_date_time $.lead_charged "
        "$.lead_status $.lead_type $.locale $.note.description $.note.edit_date_time $.service_id");
    add("local_services_lead_conversations", "local_services_lead_conversation", "$.id",
        "$.event_date_time $.conversation_channel $.message_details.attachment_urls "
        "$.message_details.text $.participant_type "
        "$.phone_call_details.call_duration_millis $.phone_call_details.call_recording_url");
    return all;
  }();
  return reports;
}

Report of_gaql(const std::string& gaql) {
  std::string words = " " + lower(gaql);
  std::ranges::replace_if(words, [](char c) { return c == '\n' || c == '\t' || c == '\r'; }, ' ');
  const std::size_t select = words.find(" select ");
  const std::size_t from = words.find(" from ");
  if (select == std::string::npos || from == std::string::npos || from < select + 8)
    refuse("gaql_query: takes a query of the form SELECT fields FROM resource.");
  return {.name = "gaql_query",
          .values = fields_in(words.substr(select + 8, from - select - 8)),
          .gaql = gaql};
}

Report of_daily(const Names& parts) {
  if (parts.size() < 4 || parts.size() > 5 || fields_in(parts[2]).empty() ||
      fields_in(parts[3]).empty() || parts[1].empty() ||
      !std::ranges::all_of(parts[1], is_word_char))
    refuse("write a report of your own as daily:RESOURCE:DIMENSIONS:METRICS, and perhaps :IDS.");
  Report report{"daily_report", parts[1], fields_in(parts[2]), fields_in(parts[3])};
  for (const std::string& field : report.key) {
    if (field.starts_with("metrics."))
      refuse("a dimension is a field with its resource, such as campaign.id.");
  }
  if (!report.is_daily()) report.key.emplace_back("segments.date");
  if (parts.size() == 5) report.customers = customer_ids(parts[4]);
  return report;
}

}  // namespace

Names customer_ids(std::string_view list) {
  Names ids;
  for (const std::string& given : trim(list).empty() ? Names{} : split(list, ',')) {
    const std::string id = replace_all(trim(given), "-", "");
    if (id.empty() || !std::ranges::all_of(id, is_digit))
      refuse("a customer's id is a number, such as 1234567890 or 123-456-7890.");
    if (!contains(ids, id)) ids.push_back(id);
  }
  std::ranges::sort(ids);
  return ids;
}

Report Report::parse(const std::string& table) {
  const Names parts = split(table, ':');
  const std::string rest = table.substr(std::min(parts[0].size() + 1, table.size()));
  if (parts[0] == "gaql_query") return of_gaql(rest);
  if (parts[0] == "daily") return of_daily(parts);
  Names known;
  for (Report report : built_in_reports()) {
    known.push_back(report.name);
    if (report.name != parts[0]) continue;
    report.customers = customer_ids(rest);
    return report;
  }
  refuse("Google Ads has no table {}.{}", excerpt(parts[0], 60), suggestion(parts[0], known));
}

Names Report::fields() const {
  Names all = key;
  std::ranges::copy_if(values, std::back_inserter(all),
                       [this](const std::string& field) { return !contains(key, field); });
  return all;
}

}  // namespace floodmark::services
