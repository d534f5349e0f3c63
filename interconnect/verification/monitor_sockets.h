#pragma once

#include <functional>
#include <string>
#include <vector>

#include "interconnect/tlm/monitor.h"

namespace gputlm {

class QuantumScheduler;

/// At the end of elaboration, gives a monitor to each memory-mapped socket of which one of our
/// units is the initiator, anywhere in the simulation. Any other socket needs a Probe. Unless all
/// the monitors are thread-safe, GPUs then stay on the SystemC thread.
class MonitorSockets : public sc_core::sc_module {
 public:
  /// Is given a socket's name, and may return null.
  using Factory = std::function<std::shared_ptr<Monitor>(const std::string&)>;

  MonitorSockets(const sc_core::sc_module_name& name, Factory factory)
      : sc_module(name), factory_(std::move(factory)) {}

 private:
  void end_of_elaboration() override;
  void visit(const std::vector<sc_core::sc_object*>& objects);

  Factory factory_;
  bool are_monitors_thread_safe_ = true;
  std::vector<QuantumScheduler*> schedulers_;
};

}  // namespace gputlm
