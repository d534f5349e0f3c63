#include "interconnect/noc/hub.h"

namespace gputlm {
namespace {

/// An engine has its own buffers; were many of its chunks queued here, commands would wait behind
/// them.
constexpr unsigned kEngineQueue = 16;

std::vector<Router::Input> outbound_inputs(const Hub::Config& config, unsigned engines,
                                           Bytes engine_width) {
  std::vector<Router::Input> inputs(3, {static_cast<unsigned>(config.queue)});
  inputs.resize(inputs.size() + engines, {kEngineQueue, static_cast<double>(engine_width)});
  return inputs;
}

}  // namespace

Hub::Hub(const sc_core::sc_module_name& name, Clock& clock, const Config& config,
         const NvLinkPorts& nvlinks, unsigned engines, Bytes engine_width)
    : sc_module(name),
      outbound_("outbound", clock,
                {outbound_inputs(config, engines, engine_width),
                 std::vector<double>(kFirstNvLink + nvlinks.port_count)},
                [routes = nvlinks.routes](Address address, Bytes size) {
                  return decode_outbound(routes, address, size);
                }),
      inbound_("inbound", clock,
               {std::vector<Router::Input>(1 + nvlinks.port_count,
                                           {static_cast<unsigned>(config.queue)}),
                std::vector<double>(kInboundTargets)},
               decode_inbound),
      splitter_("splitter", clock, config.width, config.queue) {
  inbound_.outputs[kMemory].bind(splitter_.in);
}

Router::Place Hub::decode_outbound(const RouteTable& routes, Address address, Bytes size) {
  if (address >= bus::kManaged) return {kMmu, address - bus::kManaged};
  // A signal to another GPU goes by PCIe, and so stays behind the posted writes that it vouches
  // for.
  const unsigned port = bus::offset_of(address) < bus::kMemoryOffset
                            ? Router::kNowhere
                            : routes.port_for(address, size);
  return {port == Router::kNowhere ? kPcie : kFirstNvLink + port, address};
}

Router::Place Hub::decode_inbound(Address address, Bytes /*size*/) {
  const Address offset = bus::offset_of(address);
  if (offset < bus::kMemoryOffset) return {kRegisters, offset, offset, bus::kMemoryOffset - offset};
  const Address physical = offset - bus::kMemoryOffset;
  return {kMemory, physical, physical};
}

}  // namespace gputlm
