// HTML pages that need nothing beside them. A page is its data as JSON, and a script that draws it.
#pragma once

#include <string>

#include "platforms/tools/json/json.h"

namespace gputlm {
struct Config;
}

namespace gputlm::pages {

/// The text with which every page starts.
extern const char* const kPageStart;

std::string page(const char* script, const Json& data);

std::string report_page(const std::string& journal, const Config& config,
                        const std::string& workload);

}  // namespace gputlm::pages
