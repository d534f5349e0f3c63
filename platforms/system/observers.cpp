#include "platforms/system/observers.h"

#include <fmt/core.h>

#include <algorithm>
#include <cstring>

#include "interconnect/kernel/clock.h"

namespace gputlm {

Observers::Observers(const Observation& observation, bool is_first_process)
    : observation_(observation) {
  if (observation.checks_protocol) {
    attachers_.emplace_back("protocol_checkers", [this](const std::string& socket) {
      return checkers_.emplace_back(std::make_shared<ProtocolChecker>(socket));
    });
  }
  if (!observation.transactions.empty()) {
    recorder_.emplace(streams_.emplace_back(observation.transactions), is_first_process);
    // The header must precede the rows of any other process.
    streams_.back().flush();
    watch([this](const std::string& socket) { return recorder_->monitor(socket); });
  }
  if (observation.waveform.empty()) return;
  if (!is_first_process) {
    std::error_code ignored;  // A pipe or a device has no size.
    std::filesystem::resize_file(observation.waveform, 0, ignored);
    fmt::print(stderr, "gputlm: warning: '{}' holds only the last CUDA process of the run\n",
               observation.waveform.string());
  }
  waveform_.emplace("waveform", vcd_writer_.emplace(streams_.emplace_back(observation.waveform)));
  watch([this](const std::string& socket) { return waveform_->monitor(socket); });
}

void Observers::watch(const MonitorSockets::Factory& factory) {
  attachers_.emplace_back(
      sc_core::sc_gen_unique_name("watchers"), [this, factory](const std::string& socket) {
        const bool chosen = observation_.watched.empty() ||
                            std::any_of(observation_.watched.begin(), observation_.watched.end(),
                                        [&](const std::string& part) {
                                          return socket.find(part) != std::string::npos;
                                        });
        any_watched_ |= chosen;
        return chosen ? factory(socket) : nullptr;
      });
}

void Observers::require_every_response(const std::function<void(Picoseconds)>& wait) const {
  const auto is_idle = [](const auto& checker) { return checker->is_idle(); };
  for (Picoseconds time = kMicrosecond;
       time < kSecond && !std::all_of(checkers_.begin(), checkers_.end(), is_idle); time *= 2)
    wait(time);
  for (const auto& checker : checkers_) checker->require_idle();
}

void Observers::close() {
  if (vcd_writer_) vcd_writer_->finish(to_picoseconds(sc_core::sc_time_stamp()));
  for (AppendStream& stream : streams_) stream.flush();
  if (!observation_.watched.empty() && !any_watched_)
    fmt::print(stderr,
               "gputlm: warning: --watch matches no socket; they have names like "
               "system.gpu0.l2_slice0.to_memory\n");
}

std::string Observers::take_write_error() {
  const auto stream = std::find_if(streams_.begin(), streams_.end(),
                                   [](const AppendStream& each) { return each.get_error() != 0; });
  if (stream == streams_.end()) return "";
  failed_streams_.splice(failed_streams_.end(), streams_, stream);
  return fmt::format("cannot write '{}': {}", stream->get_path().string(),
                     std::strerror(stream->get_error()));
}

}  // namespace gputlm
