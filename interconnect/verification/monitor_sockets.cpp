#include "interconnect/verification/monitor_sockets.h"

#include "interconnect/kernel/quantum_scheduler.h"
#include "interconnect/tlm/ports.h"

namespace gputlm {

void MonitorSockets::end_of_elaboration() {
  visit(sc_core::sc_get_top_level_objects());
  if (are_monitors_thread_safe_) return;
  for (QuantumScheduler* scheduler : schedulers_) scheduler->disable_threads();
}

void MonitorSockets::visit(const std::vector<sc_core::sc_object*>& objects) {
  for (sc_core::sc_object* object : objects) {
    if (auto* port = dynamic_cast<InitiatorPort*>(object)) {
      if (std::shared_ptr<Monitor> monitor = factory_(object->name())) {
        are_monitors_thread_safe_ &= monitor->is_thread_safe();
        port->monitors.add(std::move(monitor));
      }
    }
    if (auto* scheduler = dynamic_cast<QuantumScheduler*>(object)) schedulers_.push_back(scheduler);
    visit(object->get_child_objects());
  }
}

}  // namespace gputlm
