#pragma once

#include <string>

#include "interconnect/tlm/monitor.h"
#include "interconnect/verification/agenda.h"

namespace gputlm {

class VcdWriter;

/// Shows sockets in a SystemC trace file, at the times that their annotations give. Each has the
/// signals `open` (transactions under way), `requests` (so far), and `address` and `write` of the
/// last.
class Waveform : public sc_core::sc_module {
 public:
  /// The file stays the caller's.
  Waveform(const sc_core::sc_module_name& name, sc_core::sc_trace_file* file)
      : sc_module(name), file_(file) {}
  /// The same through a writer, which must outlive the simulation.
  Waveform(const sc_core::sc_module_name& name, VcdWriter& writer)
      : sc_module(name), writer_(&writer) {}

  /// Only before the simulation starts.
  std::shared_ptr<Monitor> monitor(const std::string& socket);

 private:
  class Signals;

  sc_core::sc_trace_file* file_ = nullptr;
  VcdWriter* writer_ = nullptr;
  std::vector<std::shared_ptr<Signals>> sockets_;
  Agenda agenda_;
};

}  // namespace gputlm
