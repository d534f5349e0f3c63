#pragma once

#include <filesystem>
#include <list>
#include <optional>

#include "interconnect/verification/monitor_sockets.h"
#include "interconnect/verification/protocol_checker.h"
#include "interconnect/verification/recorder.h"
#include "interconnect/verification/vcd_writer.h"
#include "interconnect/verification/waveform.h"
#include "modules/common/os/output_file.h"
#include "modules/common/types.h"
#include "platforms/system/observation.h"

namespace gputlm {

/// The monitors and files of an Observation.
class Observers {
 public:
  /// If earlier processes of the run have written the files, it appends to the transactions and
  /// replaces the waveform, which can hold only one simulation.
  Observers(const Observation& observation, bool is_first_process);
  /// Completes and flushes the files.
  void close();
  /// Returns the message for a failed write, once for each file, or an empty string.
  std::string take_write_error();
  /// If it checks the protocol, it has `wait` pass time until every request has had its response.
  void require_every_response(const std::function<void(Picoseconds)>& wait) const;

 private:
  void watch(const MonitorSockets::Factory& factory);

  Observation observation_;
  std::list<AppendStream> streams_;
  std::list<AppendStream> failed_streams_;
  std::optional<Recorder> recorder_;
  std::optional<VcdWriter> vcd_writer_;
  std::optional<Waveform> waveform_;
  std::vector<std::shared_ptr<ProtocolChecker>> checkers_;
  std::list<MonitorSockets> attachers_;
  bool any_watched_ = false;
};

}  // namespace gputlm
