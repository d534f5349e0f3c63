#pragma once

#include <deque>
#include <optional>
#include <queue>

#include "interconnect/noc/backpressure_tracker.h"
#include "interconnect/noc/crossbar_config.h"
#include "interconnect/noc/request_stage.h"
#include "interconnect/noc/slice_decoder.h"
#include "interconnect/tlm/record_ports.h"
#include "modules/common/counter.h"
#include "modules/common/policy.h"

namespace gputlm {

/// Maps granules of crossbar.interleave bytes to L2 slices. With none, a hash rotates each row of
/// them.
class SliceMappingPolicy : public Policy {
 public:
  static constexpr const char* kKind = CrossbarConfig::kPolicyKind;

  /// Each row of `slices` granules must have one in each slice, or their data would mix; that is
  /// checked. `column` is a granule's position in its row.
  virtual unsigned slice_of(std::uint64_t row, unsigned column, unsigned slices) const = 0;
};

/// The network between the SMs and the L2 slices, over which it interleaves addresses. Requests
/// contend for their output, and responses for their input, oldest first. Each input, each GPC and
/// each output has a width of its own. An input stops while crossbar.queue of its requests wait for
/// their targets, which it learns after crossbar.backpressure_latency.
///
/// A request is *external* unless it goes from a unit that runs in an SM's windows to a slice.
/// While none is outstanding, the crossbar can run behind the clock; see MemoryWindowRunner.
class Crossbar : public sc_core::sc_module {
 public:
  std::deque<RecordTarget> inputs;
  std::deque<RecordInitiator> outputs;

  using Config = CrossbarConfig;
  using Aperture = SliceDecoder::Aperture;
  struct Stats : CounterGroup {
    Counter requests{this, "requests", "Requests that the crossbar routed"};
  };

  static constexpr unsigned kNoGpc = ~0U;
  /// `width` may exceed crossbar.width.
  struct Input {
    Bytes width;
    unsigned gpc = kNoGpc;
  };

  /// The callbacks for MemoryWindowRunner.
  class Observer {
   public:
    virtual ~Observer() = default;
    /// Before requests are queued, none of which is external.
    virtual void on_internal_requests() = 0;
    /// Before external requests are queued, and after a slice has granted DMI.
    virtual void on_external_access() = 0;
    /// Before a debug transaction or a request for DMI passes.
    virtual void on_untimed_access() = 0;
  };

  Crossbar(const sc_core::sc_module_name& name, Clock& clock, const Config& config,
           const std::vector<Input>& ports, unsigned slices,
           std::optional<Aperture> aperture = std::nullopt,
           std::unique_ptr<SliceMappingPolicy> mapping = nullptr);
  const Stats& stats() const { return stats_; }

  /// Each request for an address from `first` on, which is beyond the slices' memory, is shown to
  /// `translate`, which may change that address.
  void intercept(Address first, std::function<void(Request&)> translate);
  /// Passes every request through `stage`, which must outlive the crossbar.
  void set_request_stage(RequestStage& stage) { request_stage_ = &stage; }

  /// `observer` must outlive the crossbar. The groups get the tickers of the two directions.
  void set_observer(Observer& observer, TickerGroup& requests, TickerGroup& responses);
  /// Whether an external request is outstanding, or a slice has granted DMI that it will revoke.
  bool needs_lock_step() const { return external_request_count_ != 0 || dmi_output_count_ != 0; }
  /// Load what each direction needs for a busy window into the host's cache.
  void load_request_state() const;
  void load_response_state() const;

 private:
  /// The wires that the inputs of a GPC share.
  struct GpcLink {
    GpcLink(Crossbar& crossbar, Clock& clock, double request_width, double response_width);

    Ticker ticker;
    Wire request_wire;
    Wire response_wire;
    TimedQueue<Request> requests;
    Fifo<std::uint16_t> request_outputs;
  };
  struct InputState {
    InputState(Crossbar& crossbar, Clock& clock, RecordTarget& target, unsigned input_index,
               double width);

    Ticker ticker;
    RecordTarget& port;
    GpcLink* gpc = nullptr;
    Wire request_wire;
    Wire response_wire;
    std::uint16_t index;
    bool is_stopped = false;
  };
  struct OutputState {
    OutputState(Crossbar& crossbar, Clock& clock, RecordInitiator& initiator, double width);

    Ticker ticker;
    RecordInitiator& port;
    Wire wire;
    bool has_granted_dmi = false;
  };
  /// A request that the RequestStage holds.
  struct DelayedRequest {
    bool operator>(const DelayedRequest& other) const {
      return std::pair(cycle, sequence_number) > std::pair(other.cycle, other.sequence_number);
    }

    Cycles cycle;
    std::uint64_t sequence_number;
    unsigned output;
    Request request;
  };

  void add_input(Clock& clock, unsigned capacity, double width, unsigned gpc);
  void add_output(Clock& clock, double width);
  void mark_requests(const InputState& input, TimedRequest* requests, std::size_t count);
  bool grant_dmi(Address address, tlm::tlm_dmi& dmi);

  void update_backpressure(Cycles cycle);
  void admit_request(InputState& input, Cycles cycle);
  void route_request(InputState& input, Request& request, Cycles cycle);
  void release_delayed_requests(Cycles cycle);
  void release_gpc_requests(GpcLink& gpc, Cycles cycle);
  void send_request(unsigned output, const Request& request, Cycles cycle);
  void receive_responses(OutputState& output, Cycles cycle);
  void send_response(const Response& response, Cycles cycle);

  Cycles latency_;
  Cycles backpressure_latency_;
  SliceDecoder decoder_;
  Address first_intercepted_ = ~Address{0};
  std::function<void(Request&)> translate_;
  RequestStage* request_stage_ = nullptr;
  Observer* observer_ = nullptr;
  std::uint64_t external_request_count_ = 0;
  std::optional<BackpressureTracker> backpressure_;  // Absent with crossbar.ideal.
  unsigned stopped_input_count_ = 0;
  unsigned dmi_output_count_ = 0;
  std::priority_queue<DelayedRequest, std::vector<DelayedRequest>, std::greater<>>
      delayed_requests_;
  // Within a cycle, tickers run in this order, which keeps an SM's requests for a line in order.
  Ticker backpressure_ticker_;
  Ticker delay_ticker_;
  std::deque<GpcLink> gpc_links_;
  std::vector<std::unique_ptr<InputState>> input_states_;
  std::vector<std::unique_ptr<OutputState>> output_states_;
  Stats stats_;
};

}  // namespace gputlm
