#include "interconnect/tlm/bridge.h"

namespace gputlm {
namespace {

/// Requests that wait for their line, or for the target to take them.
constexpr unsigned kQueue = 64;
constexpr std::uint32_t kFreesRoom = 1;

bool is_within_line(const Payload& payload) {
  return payload.get_address() % kLineBytes + payload.get_data_length() <= kLineBytes;
}

bool writes(Payload& payload) { return payload.is_write() || atomic_of(payload) != nullptr; }

bool is_masked_read(const Payload& payload) {
  return payload.is_read() && payload.get_byte_enable_ptr() != nullptr && is_within_line(payload);
}

}  // namespace

Bridge::Bridge(const sc_core::sc_module_name& name, Clock& clock)
    : sc_module(name), in("in", clock, in_wire_, kQueue), out("out", clock, out_wire_) {
  pass_untimed(in, out);
  in.on_request = [this](Payload& request, Cycles cycle) { on_request(request, cycle); };
  out.on_response = [this](Payload& part, Cycles cycle) { on_response(part, cycle); };
  out.on_accepted = [this](std::uint32_t tag) {
    if (tag == kFreesRoom) in.make_room();
  };
}

void Bridge::on_request(Payload& request, Cycles cycle) {
  if (request.get_streaming_width() < request.get_data_length()) {
    in.respond(request, cycle, tlm::TLM_BURST_ERROR_RESPONSE);
    return in.make_room();
  }
  if (!is_within_line(request)) return begin(request, cycle);
  Line& line = lines_[line_of(request.get_address())];
  line.waiting.push_back({&request, cycle});
  admit_waiting(line, cycle);
}

void Bridge::admit_waiting(Line& line, Cycles cycle) {
  while (!line.waiting.empty() && !line.written) {
    const auto [request, arrival] = line.waiting.front();
    if (writes(*request) && line.readers != 0) return;
    line.written = writes(*request);
    if (!line.written) ++line.readers;
    line.waiting.pop_front();
    begin(*request, std::max(cycle, arrival));
  }
}

void Bridge::begin(Payload& request, Cycles cycle) {
  const Index index = exchanges_.take();
  exchanges_[index] = {&request, 0, cycle, tlm::TLM_OK_RESPONSE};
  const Byte* enables = request.get_byte_enable_ptr();
  const GpuExtension* extension = extension_of(request);
  const bool moves_data = extension == nullptr || !extension->performed;
  if (enables != nullptr && request.is_write() && moves_data) {
    write_runs(
        index,
        [&](Bytes i) { return enables[i % request.get_byte_enable_length()] != TLM_BYTE_DISABLED; },
        cycle);
    if (exchanges_[index].parts_due != 0) return;
  }
  // A write with no byte enabled still needs an answer from the target.
  const bool is_empty = enables != nullptr && request.is_write() && moves_data;
  Transaction& part = new_part(index, is_empty ? tlm::TLM_READ_COMMAND : request.get_command(), 0,
                               is_empty ? 1 : request.get_data_length());
  if (is_empty || !moves_data || is_masked_read(request)) {
    part.set_data_ptr(part.bytes.data());
  } else {
    part.extension.atomic = atomic_of(request);
  }
  out.send(part, cycle, kFreesRoom);
}

Transaction& Bridge::new_part(Index index, tlm::tlm_command command, Bytes offset, Bytes size) {
  Payload& request = *exchanges_[index].request;
  Transaction& part = pool_.take();
  prepare(part, command, request.get_address() + offset, request.get_data_ptr() + offset, size);
  part.index = index;
  part.extension.atomic = nullptr;
  part.extension.origin = origin_of(request);
  ++exchanges_[index].parts_due;
  return part;
}

/// Writes each run of the request's data whose bytes are chosen by their offset.
template <typename IsWritten>
void Bridge::write_runs(Index index, IsWritten is_written, Cycles cycle) {
  const Payload& request = *exchanges_[index].request;
  for (Bytes begin = 0, end = 0; begin < request.get_data_length(); begin = ++end) {
    while (end < request.get_data_length() && is_written(end)) ++end;
    const bool is_first = request.is_write() && exchanges_[index].parts_due == 0;
    if (end != begin)
      out.send(new_part(index, tlm::TLM_WRITE_COMMAND, begin, end - begin), cycle,
               is_first ? kFreesRoom : 0);
  }
}

void Bridge::on_response(Payload& part, Cycles cycle) {
  const Index index = static_cast<Transaction&>(part).index;
  Exchange& exchange = exchanges_[index];
  exchange.last_response = std::max(exchange.last_response, cycle);
  if (!part.is_response_ok()) exchange.status = part.get_response_status();
  if (const AtomicOperation* atomic = atomic_of(part);
      atomic != nullptr && !atomic->performed && part.is_response_ok()) {
    Byte* data = exchange.request->get_data_ptr();
    std::array<Byte, kLineBytes> old{};
    std::copy_n(data, exchange.request->get_data_length(), old.begin());
    perform(*exchange.request, data);
    ++stats_.emulated_atomics;
    write_runs(
        index, [&](Bytes i) { return data[i] != old[i]; }, cycle);
  }
  if (is_masked_read(*exchange.request) && part.is_response_ok())
    perform(*exchange.request, part.get_data_ptr());
  part.release();
  if (--exchange.parts_due == 0) finish(index);
}

void Bridge::finish(Index index) {
  const Exchange exchange = exchanges_[index];
  exchanges_.give_back(index);
  in.respond(*exchange.request, exchange.last_response, exchange.status);
  if (!is_within_line(*exchange.request)) return;
  const auto line = lines_.find(line_of(exchange.request->get_address()));
  if (!std::exchange(line->second.written, false)) --line->second.readers;
  admit_waiting(line->second, exchange.last_response);
  if (line->second.readers == 0 && !line->second.written) lines_.erase(line);
}

}  // namespace gputlm
