#include "interconnect/noc/router.h"

#include <fmt/core.h>

namespace gputlm {

Router::Router(const sc_core::sc_module_name& name, Clock& clock, const Shape& shape,
               Decoder decoder)
    : sc_module(name),
      decode_(std::move(decoder)),
      input_bits_(highest_bit(shape.inputs.size()) + 1) {
  for (unsigned index = 0; index < shape.inputs.size(); ++index) {
    TargetPort& input = inputs.emplace_back(
        fmt::format("input{}", index).c_str(), clock,
        wires_.emplace_back(shape.latency, shape.inputs[index].width), shape.inputs[index].queue);
    input.on_request = [this, index](Payload& payload, Cycles cycle) {
      on_request(index, payload, cycle);
    };
    input.on_direct = [this](Address address, tlm::tlm_dmi& dmi) {
      const Place place = decode_(address, 1);
      if (place.target == kNowhere || !outputs[place.target].direct(place.address, dmi))
        return false;
      translate_dmi_grant(dmi, address, place);
      return true;
    };
    input.on_debug = [this](Payload& payload) { return route_debug(payload, decode_, outputs); };
  }
  for (const double width : shape.output_widths) {
    InitiatorPort& output = outputs.emplace_back(fmt::format("output{}", outputs.size()).c_str(),
                                                 clock, wires_.emplace_back(shape.latency, width));
    output.on_invalidate = [this] {
      for (TargetPort& input : inputs) input.invalidate_direct();
    };
    output.on_accepted = [this](std::uint32_t input) { inputs[input].make_room(); };
    output.on_response = [this](Payload& payload, Cycles cycle) { on_response(payload, cycle); };
  }
}

void Router::on_request(unsigned input, Payload& payload, Cycles cycle) {
  const Place place = decode_(payload.get_address(), payload.get_data_length());
  if (place.target == kNowhere || payload.get_data_length() > place.after) {
    inputs[input].respond(
        payload, cycle,
        place.target == kNowhere ? tlm::TLM_ADDRESS_ERROR_RESPONSE : tlm::TLM_BURST_ERROR_RESPONSE);
    return inputs[input].make_room();
  }
  payload.set_address(place.address);
  route_of(payload).push(input, input_bits_);
  outputs[place.target].send(payload, cycle, input);
}

void Router::on_response(Payload& payload, Cycles cycle) {
  const unsigned input = route_of(payload).pop(input_bits_);
  inputs[input].respond(payload, cycle, payload.get_response_status());
}

/// What a target grants is contiguous here only within the place.
void translate_dmi_grant(tlm::tlm_dmi& dmi, Address address, const Router::Place& place) {
  const Bytes offset = place.address - dmi.get_start_address();
  const Bytes before = std::min(offset, place.before);
  const Bytes after = std::min<Bytes>(dmi.get_end_address() - place.address, place.after - 1);
  grant_direct(dmi, address - before, dmi.get_dmi_ptr() + (offset - before), before + 1 + after);
}

}  // namespace gputlm
