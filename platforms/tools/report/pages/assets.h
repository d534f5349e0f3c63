// The style sheet and the scripts of this directory, which assets.cpp.in embeds.
#pragma once

namespace gputlm::pages {

extern const char* const kStyle;
extern const char* const kCharts;
extern const char* const kReport;
extern const char* const kSweep;

}  // namespace gputlm::pages
