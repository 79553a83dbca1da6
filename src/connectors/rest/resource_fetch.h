// Fetches a resource's records, after those of its parents.
#pragma once

#include "connectors/rest/configuration.h"

namespace floodmark::rest {

void fetch_resource(web::Client& client, const std::string& base_url, const Resource& resource,
                    const web::Fetch& fetch, web::Records& records);
// Returns all that decides which records a cursor's value leads to. Page sizes and what looks like
// a secret are left out, so that they can change.
std::string definition_of(const std::string& base_url, const Resource& resource);

}  // namespace floodmark::rest
