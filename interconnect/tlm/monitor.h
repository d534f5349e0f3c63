#pragma once

#include <memory>
#include <tlm>
#include <vector>

namespace gputlm {

/// Is told of the transport calls on one socket, and changes nothing.
class Monitor {
 public:
  enum class Path { kForward, kBackward };
  using Payload = tlm::tlm_generic_payload;

  virtual ~Monitor() = default;
  /// Before nb_transport, and after it with what it has changed.
  virtual void on_call(Path path, Payload& payload, const tlm::tlm_phase& phase,
                       const sc_core::sc_time& delay) = 0;
  virtual void on_return(Path path, Payload& payload, tlm::tlm_sync_enum status,
                         const tlm::tlm_phase& phase, const sc_core::sc_time& delay) = 0;
  /// The same for b_transport.
  virtual void on_blocking_call(Payload& payload, const sc_core::sc_time& delay) = 0;
  virtual void on_blocking_return(Payload& payload, const sc_core::sc_time& delay) = 0;
  /// Whether any host thread may call it, concurrently with the monitors of other sockets.
  virtual bool is_thread_safe() const { return false; }
};

/// The monitors of one socket.
class Monitors {
 public:
  void add(std::shared_ptr<Monitor> monitor) { all_.push_back(std::move(monitor)); }
  const std::vector<std::shared_ptr<Monitor>>& all() const { return all_; }

  /// Makes `call`, which is an nb_transport with these arguments.
  template <typename Call>
  tlm::tlm_sync_enum around(Monitor::Path path, Monitor::Payload& payload,
                            const tlm::tlm_phase& phase, const sc_core::sc_time& delay,
                            Call call) const {
    return all_.empty() ? call() : watch(path, payload, phase, delay, call);
  }

 private:
  template <typename Call>
  [[gnu::noinline, gnu::cold]] tlm::tlm_sync_enum watch(Monitor::Path path,
                                                        Monitor::Payload& payload,
                                                        const tlm::tlm_phase& phase,
                                                        const sc_core::sc_time& delay,
                                                        Call call) const {
    // The call may end the transaction, and with it the payload's life.
    const bool holds = payload.has_mm() && payload.get_ref_count() > 0;
    if (holds) payload.acquire();
    for (const auto& monitor : all_) monitor->on_call(path, payload, phase, delay);
    const tlm::tlm_sync_enum status = call();
    for (const auto& monitor : all_) monitor->on_return(path, payload, status, phase, delay);
    if (holds) payload.release();
    return status;
  }

  std::vector<std::shared_ptr<Monitor>> all_;
};

}  // namespace gputlm
