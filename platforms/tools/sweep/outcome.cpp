#include "platforms/tools/sweep/outcome.h"

#include <fmt/core.h>

#include <algorithm>
#include <cstring>
#include <fstream>
#include <nlohmann/json.hpp>
#include <set>

#include "modules/common/error.h"
#include "modules/common/os/files.h"

namespace gputlm::sweep {
namespace fs = std::filesystem;
namespace {

constexpr std::size_t kMaxErrorLength = 300;
/// From here on, shells and `gputlm run` report a program that cannot start, or a signal.
constexpr int kFirstReservedExitStatus = 126;
constexpr int kHostErrors[] = {ENOSPC, EDQUOT, EFBIG, ENOMEM, EMFILE,
                               ENFILE, EAGAIN, EIO,   ESTALE, ETXTBSY};
constexpr const char* kHostMessages[] = {
    "this machine is out of memory", "bad_alloc", "MemoryError", "memory exhausted", "(TMPDIR)",
    "exceeded its timeout"};
/// A run can succeed without a tool, and then it depends on the tool's absence.
constexpr const char* kMissingToolMessages[] = {"not found", "cannot run '", "is no program"};

std::string find_error_message(const fs::path& job, const std::string& fallback) {
  std::ifstream errors(job / "stderr");
  for (std::string line; std::getline(errors, line);) {
    for (const char* start : {"gputlm: error: ", "gputlm: fault ", "gputlm: the run was ended"}) {
      if (line.rfind(start, 0) == 0) return line.substr(line.find(' ') + 1, kMaxErrorLength);
    }
  }
  return fallback;
}

/// Returns the first warning that --timed or --profiler-api has selected no launch, or "".
std::string find_selection_warning(const fs::path& job) {
  constexpr std::string_view kPrefix = "gputlm: warning: ";
  std::ifstream errors(job / "stderr");
  for (std::string line; std::getline(errors, line);) {
    if (line.rfind(kPrefix, 0) == 0 && line.find(" matches no launch") != std::string::npos)
      return line.substr(kPrefix.size(), kMaxErrorLength);
  }
  return "";
}

/// Returns the first of `messages` that is in the file, or "".
std::string find_message(const fs::path& path, const std::vector<std::string>& messages) {
  std::ifstream file(path);
  for (std::string line; std::getline(file, line);) {
    for (const std::string& message : messages) {
      if (line.find(message) != std::string::npos) return message;
    }
  }
  return "";
}

/// Returns null if the file is missing or malformed.
Json read_statistics(const fs::path& job) {
  try {
    return parse_json(read_file(job / "stats.json", ~Bytes{0}));
  } catch (const InputError&) {
    return {};
  }
}

Json make_success(const Json& statistics) {
  std::set<std::string> isas;
  std::set<std::pair<std::string, std::string>> ptx_kernels;
  bool is_sampled = statistics["totals"].value("sampled", false);
  for (const Json& kernel : statistics["kernels"]) {
    isas.insert(kernel["isa"].get<std::string>());
    if (kernel["isa"] == "ptx")
      ptx_kernels.emplace(kernel["demangled_name"], kernel.value("why_ptx", ""));
    is_sampled |= kernel["sampled"].get<bool>();
  }
  Json outcome{{"status", "ok"},
               {"error", ""},
               {"isa", isas},
               {"ptx_kernels", Json::array()},
               {"sampled", is_sampled},
               {"totals", statistics["totals"]},
               {"launches", statistics["kernels"].size()}};
  if (statistics.contains("ranges")) outcome["ranges"] = statistics["ranges"];
  for (const auto& [name, reason] : ptx_kernels)
    outcome["ptx_kernels"].push_back({{"name", name}, {"why_ptx", reason}});
  return outcome;
}

}  // namespace

Json make_failure(const char* status, const std::string& error) {
  return {{"status", status}, {"error", error}};
}

Json make_outcome(const fs::path& job, ExitStatus status) {
  if (status.get_signal() != 0) return make_failure("failed", strsignal(status.get_signal()));
  if (!status.is_success()) {
    return make_failure(
        "failed", find_error_message(
                      job, fmt::format("the workload's exit status is {}", status.get_code())));
  }
  Json statistics = read_statistics(job);
  if (!statistics.is_object() || statistics["partial"] != false)
    return make_failure("failed",
                        find_error_message(job, "the run's statistics are missing or partial"));
  if (statistics["totals"]["refused_launches"] != 0)
    return make_failure("failed", "a launch was refused, and the program went on without it");
  if (!statistics["totals"].contains("in_kernels"))
    return make_failure("failed", "it never used the simulated GPU");
  const std::string warning = find_selection_warning(job);
  if (!warning.empty() && statistics["totals"]["kernel_cycles"] == 0)
    return make_failure("failed", warning);
  Json outcome = make_success(statistics);
  if (!warning.empty()) outcome["warning"] = warning;
  return outcome;
}

bool is_host_error(int error) {
  return std::count(std::begin(kHostErrors), std::end(kHostErrors), error) != 0;
}

std::string detect_host_failure(const fs::path& job, ExitStatus status, const Json& outcome) {
  if (status.get_signal() != 0)
    return fmt::format("it was ended by a signal: {}", strsignal(status.get_signal()));
  if (status.get_code() >= kFirstReservedExitStatus)
    return fmt::format("exit status {} reports a signal or a missing program", status.get_code());
  // Reads, writes and allocations are not traced, so their errors show only in messages.
  std::vector<std::string> messages(std::begin(kHostMessages), std::end(kHostMessages));
  for (const int error : kHostErrors) messages.emplace_back(std::strerror(error));
  const bool has_failed = outcome["status"] != "ok";
  if (has_failed)
    messages.insert(messages.end(), std::begin(kMissingToolMessages),
                    std::end(kMissingToolMessages));
  std::string message = find_message(job / "stderr", messages);
  if (message.empty() && has_failed) message = find_message(job / "stdout", messages);
  return message.empty() ? "" : fmt::format("it printed \"{}\"", message);
}

}  // namespace gputlm::sweep
