// A process writes its statistics as it runs, as lines of a journal, so that they survive a crash.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "modules/common/mode.h"
#include "platforms/system/range_path.h"

namespace gputlm {

class Gpu;
class Platform;
struct KernelRecord;
struct RunFacts;

inline constexpr const char* kJournalOpening = "opening\n";
/// Says that the process could not write one of its output files.
inline constexpr const char* kJournalWriteError = "write_error\n";
std::string journal_entry(const Gpu& gpu, const KernelRecord& record, Mode mode,
                          const RangePath& ranges);
std::string journal_closing(const Platform& platform, const RunFacts& facts);

/// What follows `kind` in each whole line that starts with it.
std::vector<std::string_view> journal_lines(std::string_view journal, std::string_view kind);

}  // namespace gputlm
