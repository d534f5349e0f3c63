// Loads the crossbar's ports and queues into the host's cache. It changes no result.
#include "interconnect/crossbar.h"

namespace gputlm {
namespace {

/// Loads the line of the item at `index`, unless `queue` has never been used.
template <typename Item>
void load_item(const TimedQueue<Item>& queue, std::size_t index) {
  const auto* const item = static_cast<const Byte*>(queue.get_address(index));
  if (item != nullptr) load_range(item, item + 1);
}

}  // namespace

void Crossbar::load_request_state() const {
  for (const auto& input : input_states_) load_range(input.get(), input.get() + 1);
  for (const auto& output : output_states_) load_range(output.get(), output.get() + 1);
  for (const RecordInitiator& port : outputs) port.load_fixed_state();
  for (const auto& input : input_states_) {
    if (input->ticker.due() != kNever) input->port.load_fixed_state();
  }
  for (const RecordInitiator& port : outputs) {
    if (const RecordTarget* target = port.get_record_target()) target->load_fixed_state();
    load_item(port.credits, port.credits.size());
  }
  for (const auto& input : input_states_) {
    for (std::size_t i = 0; input->ticker.due() != kNever && i < 3; ++i)
      load_item(input->port.get_requests(), i);
  }
  for (const RecordInitiator& port : outputs) {
    const RecordTarget* const target = port.get_record_target();
    for (std::size_t i = 0; target != nullptr && i < 2; ++i)
      load_item(target->get_requests(), target->get_requests().size() + i);
  }
}

void Crossbar::load_response_state() const {
  for (const auto& input : input_states_) load_range(input.get(), input.get() + 1);
  for (const auto& output : output_states_) load_range(output.get(), output.get() + 1);
  for (const RecordInitiator& port : outputs) port.load_fixed_state();
  for (const RecordTarget& port : inputs) port.load_fixed_state();
  for (const RecordTarget& port : inputs) {
    if (const RecordInitiator* initiator = port.get_record_initiator())
      initiator->load_fixed_state();
  }
  for (const RecordInitiator& port : outputs) {
    for (std::size_t i = 0; i <= 4; i += 2) load_item(port.responses, i);
    for (std::size_t i = 0; i < port.credits.size(); i += 4) load_item(port.credits, i);
  }
  for (const RecordTarget& port : inputs) {
    const RecordInitiator* const initiator = port.get_record_initiator();
    for (std::size_t i = 0; initiator != nullptr && i <= 2; i += 2)
      load_item(initiator->responses, initiator->responses.size() + i);
  }
}

}  // namespace gputlm
