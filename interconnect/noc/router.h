#pragma once

#include <deque>
#include <functional>
#include <vector>

#include "interconnect/tlm/ports.h"

namespace gputlm {

/// Connects every input to every output, and chooses the output by address. Requests contend for
/// their output, and responses for their input, oldest first. An input whose queue is full pushes
/// back on its initiator. Switches, root complexes and the halves of a hub are all routers.
class Router : public sc_core::sc_module {
 public:
  std::deque<TargetPort> inputs;
  std::deque<InitiatorPort> outputs;

  static constexpr unsigned kNowhere = ~0U;
  static constexpr Bytes kAll = ~Bytes{0};
  /// Where an access goes, and its address there.
  struct Place {
    unsigned target;
    Address address;
    // How many bytes before the address, and from it on, lie with it in that target.
    Bytes before = kAll;
    Bytes after = kAll;
  };
  using Decoder = std::function<Place(Address, Bytes size)>;

  /// Widths are bytes a cycle, and zero is unlimited.
  struct Input {
    unsigned queue;
    double width = 0;
  };
  struct Shape {
    std::vector<Input> inputs;
    std::vector<double> output_widths;
    Cycles latency = 0;
  };

  Router(const sc_core::sc_module_name& name, Clock& clock, const Shape& shape, Decoder decoder);

 private:
  void on_request(unsigned input, Payload& payload, Cycles cycle);
  void on_response(Payload& payload, Cycles cycle);

  Decoder decode_;
  unsigned input_bits_;
  std::deque<Wire> wires_;
};

/// Translates what the target at `place` has granted to the addresses around `address`.
void translate_dmi_grant(tlm::tlm_dmi& dmi, Address address, const Router::Place& place);

/// Splits a debug transaction over `outputs` by `decode`. Returns the bytes served.
template <typename Decode, typename Outputs>
unsigned route_debug(const Payload& payload, const Decode& decode, Outputs& outputs) {
  unsigned done = 0;
  while (done < payload.get_data_length()) {
    const Router::Place place = decode(payload.get_address() + done, 1);
    const Bytes size = std::min<Bytes>(payload.get_data_length() - done, place.after);
    if (place.target == Router::kNowhere ||
        !outputs[place.target].debug(payload.get_command(), place.address,
                                     payload.get_data_ptr() + done, size))
      break;
    done += size;
  }
  return done;
}

/// Spreads addresses over targets in granules, rotated by a hash so that strides do not camp on
/// one target. Each target sees a dense range of its own, starting at zero.
inline Router::Place interleave(Address address, unsigned targets, unsigned granule_bits) {
  if (targets == 1) return {0, address};
  const Address index = address >> granule_bits;
  const Address row = index / targets;
  const auto rotation = static_cast<unsigned>((row * 0x9e3779b97f4a7c15 >> 32) * targets >> 32);
  const auto target = static_cast<unsigned>(index - row * targets) + rotation;
  const Bytes offset = address & low_bits(granule_bits);
  return {target < targets ? target : target - targets, row << granule_bits | offset, offset,
          bit(granule_bits) - offset};
}

}  // namespace gputlm
