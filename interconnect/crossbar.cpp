#include "interconnect/crossbar.h"

#include <fmt/core.h>

#include <limits>

#include "interconnect/kernel/clock_domain.h"

namespace gputlm {
namespace {

constexpr Ticker::Phase kPhase = Ticker::Phase::kLast;

}  // namespace

Crossbar::GpcLink::GpcLink(Crossbar& crossbar, Clock& clock, double request_width,
                           double response_width)
    : ticker(
          clock, [&crossbar, this](Cycles cycle) { crossbar.release_gpc_requests(*this, cycle); },
          kPhase),
      request_wire(0, request_width),
      response_wire(0, response_width) {}

Crossbar::InputState::InputState(Crossbar& crossbar, Clock& clock, RecordTarget& target,
                                 unsigned input_index, double width)
    : ticker(
          clock, [&crossbar, this](Cycles cycle) { crossbar.admit_request(*this, cycle); }, kPhase),
      port(target),
      request_wire(0, width),
      response_wire(crossbar.latency_, width),
      index(input_index) {}

Crossbar::OutputState::OutputState(Crossbar& crossbar, Clock& clock, RecordInitiator& initiator,
                                   double width)
    : ticker(
          clock, [&crossbar, this](Cycles cycle) { crossbar.receive_responses(*this, cycle); },
          kPhase),
      port(initiator),
      wire(crossbar.latency_, width) {}

Crossbar::Crossbar(const sc_core::sc_module_name& name, Clock& clock, const Config& config,
                   const std::vector<Input>& ports, unsigned slices,
                   std::optional<Aperture> aperture, std::unique_ptr<SliceMappingPolicy> mapping)
    : sc_module(name),
      latency_(ClockDomain(config.clock, clock.frequency()).latency(config.latency)),
      backpressure_latency_(config.backpressure_latency),
      decoder_(slices, config.interleave,
               aperture.value_or(Aperture{Router::kAll, Router::kAll, 0}), std::move(mapping)),
      backpressure_ticker_(
          clock,
          [this](Cycles cycle) {
            update_backpressure(cycle);
            if (stopped_input_count_ != 0)
              backpressure_ticker_.wake_at(backpressure_->find_next_change());
          },
          kPhase),
      delay_ticker_(
          clock, [this](Cycles cycle) { release_delayed_requests(cycle); }, kPhase) {
  const ClockDomain domain(config.clock, clock.frequency());
  const auto get_rate = [&](Bytes width) { return config.ideal ? 0 : domain.rate(width); };
  std::vector<int> thresholds;
  // A wide input is several lanes of crossbar.width, each with its own queue.
  for (const Input& port : ports)
    thresholds.push_back(static_cast<int>(std::min<std::uint64_t>(
        config.queue * ceil_div(port.width, config.width), std::numeric_limits<int>::max())));
  if (!config.ideal)
    backpressure_.emplace(std::move(thresholds),
                          latency_ + backpressure_latency_ + TickerGroup::kMaxSpan);
  const bool has_gpc_links = get_rate(config.gpc_width) != 0;
  for (const Input& port : ports) {
    while (has_gpc_links && port.gpc != kNoGpc && gpc_links_.size() <= port.gpc)
      gpc_links_.emplace_back(
          *this, clock,
          get_rate(config.gpc_request_width != 0 ? config.gpc_request_width : config.gpc_width),
          get_rate(config.gpc_width));
  }
  for (const Input& port : ports)
    add_input(clock, config.ideal ? TargetPort::kUnlimited : config.queue.value(),
              get_rate(port.width), port.gpc);
  for (unsigned slice = 0; slice < slices; ++slice) add_output(clock, get_rate(config.width));
  if (aperture) add_output(clock, get_rate(aperture->width));
}

void Crossbar::add_input(Clock& clock, unsigned capacity, double width, unsigned gpc) {
  const unsigned index = inputs.size();
  RecordTarget& port = inputs.emplace_back(fmt::format("input{}", index).c_str(), clock, capacity);
  InputState& input =
      *input_states_.emplace_back(std::make_unique<InputState>(*this, clock, port, index, width));
  if (gpc < gpc_links_.size()) input.gpc = &gpc_links_[gpc];
  port.on_transfer = [this, &input](TimedRequest* requests, std::size_t count) {
    mark_requests(input, requests, count);
  };
  port.on_wake = [&input](Cycles cycle) {
    if (!input.is_stopped) input.ticker.wake_at(std::max(cycle, input.request_wire.free_at()));
  };
  port.on_direct = [this](Address address, tlm::tlm_dmi& dmi) { return grant_dmi(address, dmi); };
  port.on_debug = [this](Payload& payload) {
    if (observer_ != nullptr) observer_->on_untimed_access();
    return route_debug(
        payload,
        [this](Address address, Bytes /*size*/) { return decoder_.decode_address(address); },
        outputs);
  };
}

void Crossbar::add_output(Clock& clock, double width) {
  RecordInitiator& port = outputs.emplace_back(
      fmt::format("output{}", outputs.size()).c_str(), clock,
      backpressure_ ? RecordInitiator::Credits::kReturned : RecordInitiator::Credits::kIgnored);
  OutputState& output =
      *output_states_.emplace_back(std::make_unique<OutputState>(*this, clock, port, width));
  port.on_wake = [&output](Cycles cycle) { output.ticker.wake_at(cycle); };
  port.on_invalidate = [this, &output] {
    if (std::exchange(output.has_granted_dmi, false)) --dmi_output_count_;
    for (RecordTarget& input : inputs) input.invalidate_direct();
  };
}

void Crossbar::intercept(Address first, std::function<void(Request&)> translate) {
  first_intercepted_ = first;
  translate_ = std::move(translate);
}

void Crossbar::set_observer(Observer& observer, TickerGroup& requests, TickerGroup& responses) {
  observer_ = &observer;
  requests.add_ticker(backpressure_ticker_);
  requests.add_ticker(delay_ticker_);
  for (GpcLink& gpc : gpc_links_) requests.add_ticker(gpc.ticker);
  for (const auto& input : input_states_) requests.add_ticker(input->ticker);
  for (const auto& output : output_states_) responses.add_ticker(output->ticker);
}

void Crossbar::mark_requests(const InputState& input, TimedRequest* requests, std::size_t count) {
  const RecordInitiator* const initiator = input.port.get_record_initiator();
  const bool is_windowed = initiator != nullptr && initiator->get_response_latency() != 0;
  std::size_t external_count = 0;
  for (TimedRequest* timed = requests; timed != requests + count; ++timed) {
    timed->request.is_external = !is_windowed || !decoder_.is_in_slices(timed->request.address);
    external_count += timed->request.is_external ? 1 : 0;
  }
  external_request_count_ += external_count;
  if (observer_ == nullptr) return;
  external_count != 0 ? observer_->on_external_access() : observer_->on_internal_requests();
}

bool Crossbar::grant_dmi(Address address, tlm::tlm_dmi& dmi) {
  if (observer_ != nullptr) observer_->on_untimed_access();
  const Router::Place destination = decoder_.decode_address(address);
  if (destination.target == Router::kNowhere ||
      !outputs[destination.target].direct(destination.address, dmi))
    return false;
  translate_dmi_grant(dmi, address, destination);
  if (decoder_.is_in_slices(address) &&
      !std::exchange(output_states_[destination.target]->has_granted_dmi, true)) {
    ++dmi_output_count_;
    if (observer_ != nullptr) observer_->on_external_access();
  }
  return true;
}

inline void Crossbar::update_backpressure(Cycles cycle) {
  backpressure_->advance_to(cycle, [this, cycle](unsigned index) {
    InputState& input = *input_states_[index];
    if (!std::exchange(input.is_stopped, false)) return;
    --stopped_input_count_;
    input.ticker.wake_at(cycle);
  });
}

/// It admits one request a tick, so that a partner that sends generic payloads can replace each.
void Crossbar::admit_request(InputState& input, Cycles cycle) {
  if (backpressure_) {
    update_backpressure(cycle);
    if (backpressure_->is_stopped(input.index)) {
      if (!std::exchange(input.is_stopped, true)) ++stopped_input_count_;
      return backpressure_ticker_.wake_at(backpressure_->find_next_change());
    }
  }
  if (std::max(input.port.get_next_cycle(), input.request_wire.free_at()) <= cycle) {
    Request request = input.port.get_requests().front();
    input.port.discard_request();
    input.request_wire.send(cycle, request.wire_bytes);
    route_request(input, request, cycle);
    input.port.return_credit(cycle);
  }
  input.ticker.wake_at(std::max(input.port.get_next_cycle(), input.request_wire.free_at()));
}

inline void Crossbar::route_request(InputState& input, Request& request, Cycles cycle) {
  request.input = input.index;
  if (request.address >= first_intercepted_ && translate_) translate_(request);
  const Router::Place destination = decoder_.decode_address(request.address);
  if (destination.target == Router::kNowhere || request.size > destination.after)
    return send_response(Response::make(request, destination.target == Router::kNowhere
                                                     ? tlm::TLM_ADDRESS_ERROR_RESPONSE
                                                     : tlm::TLM_BURST_ERROR_RESPONSE),
                         cycle);
  ++stats_.requests;
  // It counts as waiting from the cycle at which it could have reached its target.
  if (backpressure_)
    backpressure_->schedule_change(input.index, 1, cycle + latency_ + backpressure_latency_);

  GpcLink* const gpc = input.gpc;
  const Cycles leaves_gpc_at =
      gpc != nullptr ? gpc->request_wire.pass(cycle, request.wire_bytes) : cycle;
  const Cycles leaves_stage_at =
      request_stage_ != nullptr
          ? request_stage_->delay_request(input.index, request.address, leaves_gpc_at)
          : leaves_gpc_at;
  request.address = destination.address;
  if (leaves_stage_at > leaves_gpc_at) {
    delayed_requests_.push({leaves_stage_at, stats_.requests.value(), destination.target, request});
    delay_ticker_.wake_at(leaves_stage_at);
  } else if (gpc != nullptr && leaves_gpc_at > cycle) {
    gpc->requests.push(leaves_gpc_at, request);
    gpc->request_outputs.push(destination.target);
    gpc->ticker.wake_at(leaves_gpc_at);
  } else {
    send_request(destination.target, request, cycle);
  }
}

void Crossbar::release_delayed_requests(Cycles cycle) {
  for (; !delayed_requests_.empty() && delayed_requests_.top().cycle <= cycle;
       delayed_requests_.pop())
    send_request(delayed_requests_.top().output, delayed_requests_.top().request, cycle);
  if (!delayed_requests_.empty()) delay_ticker_.wake_at(delayed_requests_.top().cycle);
}

void Crossbar::release_gpc_requests(GpcLink& gpc, Cycles cycle) {
  for (; gpc.requests.next_cycle() <= cycle; gpc.requests.discard_front())
    send_request(gpc.request_outputs.pop(), gpc.requests.front(), cycle);
  gpc.ticker.wake_at(gpc.requests.next_cycle());
}

inline void Crossbar::send_request(unsigned output, const Request& request, Cycles cycle) {
  OutputState& state = *output_states_[output];
  state.port.send_request(state.wire.send(cycle, request.wire_bytes), request);
}

void Crossbar::receive_responses(OutputState& output, Cycles cycle) {
  RecordInitiator& port = output.port;
  // A credit's effect does not depend on when it is scheduled, so all within kMaxSpan cycles are
  // scheduled now.
  if (!port.credits.empty()) update_backpressure(cycle);
  while (port.credits.next_cycle() < cycle + TickerGroup::kMaxSpan) {
    const Cycles signalled_at = port.credits.next_cycle() + backpressure_latency_;
    backpressure_->schedule_change(port.credits.pop(), -1, signalled_at);
    if (stopped_input_count_ != 0) backpressure_ticker_.wake_at(signalled_at);
  }
  for (; port.responses.next_cycle() <= cycle; port.responses.discard_front()) {
    const Response& response = port.responses.front();
    GpcLink* const gpc = input_states_[response.input]->gpc;
    send_response(response,
                  gpc != nullptr ? gpc->response_wire.pass(cycle, response.wire_bytes) : cycle);
  }
  output.ticker.wake_at(std::min(port.responses.next_cycle(), port.credits.next_cycle()));
}

inline void Crossbar::send_response(const Response& response, Cycles cycle) {
  InputState& input = *input_states_[response.input];
  external_request_count_ -= response.is_external ? 1 : 0;
  input.port.send_response(input.response_wire.send(cycle, response.wire_bytes), response);
}

}  // namespace gputlm
