#pragma once

#include <functional>
#include <string>
#include <unordered_map>

#include "interconnect/tlm/monitor.h"

namespace gputlm {

/// Checks one socket against the rules of the TLM-2.0 base protocol for blocking and non-blocking
/// transport: phases and their paths, both exclusion rules, timing annotation, memory management,
/// and the attributes that must be set or must not change. DMI and debug transport are not checked.
class ProtocolChecker : public Monitor {
 public:
  using Report = std::function<void(const std::string&)>;

  /// With no `report`, a violation is an SC_REPORT_ERROR of the type "gputlm/protocol", or on a
  /// worker thread a SimulationError.
  explicit ProtocolChecker(std::string socket, Report report = nullptr)
      : socket_(std::move(socket)), report_(std::move(report)) {}
  static std::shared_ptr<Monitor> make(const std::string& socket) {
    return std::make_shared<ProtocolChecker>(socket);
  }

  bool is_idle() const { return flights_.empty(); }
  /// For when nothing should be under way any more.
  void require_idle() const { require(is_idle(), "a request was never answered"); }

  void on_call(Path path, Payload& payload, const tlm::tlm_phase& phase,
               const sc_core::sc_time& delay) override;
  void on_return(Path path, Payload& payload, tlm::tlm_sync_enum status,
                 const tlm::tlm_phase& phase, const sc_core::sc_time& delay) override;
  void on_blocking_call(Payload& payload, const sc_core::sc_time& delay) override;
  void on_blocking_return(Payload& payload, const sc_core::sc_time& delay) override;
  bool is_thread_safe() const override { return !report_; }

 private:
  struct Flight {
    tlm::tlm_phase phase;  // The last; UNINITIALIZED_PHASE inside b_transport.
    sc_core::sc_time time;
    std::size_t attributes;  // A digest of what nobody may change.
  };
  struct Call {
    Path path;
    tlm::tlm_phase phase;
    sc_core::sc_time delay;
  };

  void require(bool holds, const char* rule) const;
  void begin(Payload& payload, const tlm::tlm_phase& phase, const sc_core::sc_time& delay);
  void advance(Path path, Payload& payload, const tlm::tlm_phase& phase,
               const sc_core::sc_time& delay);
  void note_time(Flight& flight, const sc_core::sc_time& delay) const;
  void check_response(const Flight& flight, const Payload& payload) const;
  void end(const Payload& payload);

  std::string socket_;
  Report report_;
  std::unordered_map<const Payload*, Flight> flights_;
  const Payload* open_request_ = nullptr;
  const Payload* open_response_ = nullptr;
  std::vector<Call> calls_;  // Those that have not returned.
};

}  // namespace gputlm
