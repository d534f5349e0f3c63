// What the unit benches share.
#pragma once

#include <gmock/gmock.h>

#include <deque>
#include <vector>

#include "interconnect/tlm/ports.h"
#include "testbenches/support/plain_memory.h"

namespace gputlm::test {

/// A bench whose clock has a period of one nanosecond.
class Bench : public testing::Test {
 protected:
  static sc_core::sc_time cycles(Cycles count) { return to_sc_time(count * kNanosecond); }
  static void run() { sc_core::sc_start(); }

  Clock clock{"clock", 1000 * kMHz};
};

/// Sends requests on an unlimited wire and keeps their responses.
class Requester : public sc_core::sc_module {
  Wire wire_;

 public:
  struct Exchange {
    Transaction* transaction;
    std::vector<Byte> data;
    Cycles answered_at = kNever;

    bool ok() const { return transaction->is_response_ok(); }
  };

  InitiatorPort port;

  Requester(const sc_core::sc_module_name& name, Clock& clock)
      : sc_module(name), port("port", clock, wire_) {
    port.on_response = [this](Payload& payload, Cycles cycle) {
      exchanges_[static_cast<Transaction&>(payload).index].answered_at = cycle;
    };
  }

  Exchange& read(Address address, Bytes size, Cycles cycle) {
    return send(tlm::TLM_READ_COMMAND, address, std::vector<Byte>(size), cycle);
  }
  Exchange& write(Address address, std::vector<Byte> data, Cycles cycle) {
    return send(tlm::TLM_WRITE_COMMAND, address, std::move(data), cycle);
  }

 private:
  Exchange& send(tlm::tlm_command command, Address address, std::vector<Byte> data, Cycles cycle) {
    Exchange& exchange = exchanges_.emplace_back(Exchange{&pool_.take(), std::move(data)});
    exchange.transaction->index = exchanges_.size() - 1;
    prepare(*exchange.transaction, command, address, exchange.data.data(), exchange.data.size());
    port.send(*exchange.transaction, cycle);
    return exchange;
  }

  Pool pool_;
  std::deque<Exchange> exchanges_;
};

/// Gives a socket the parent module that SystemC demands.
template <typename Socket>
struct Stub : sc_core::sc_module {
  explicit Stub(const sc_core::sc_module_name& name) : sc_module(name) {}
  Socket socket{"socket"};
};

/// `size` bytes that differ with `seed` and with their position.
inline std::vector<Byte> pattern(Bytes size, unsigned seed = 0) {
  std::vector<Byte> bytes(size);
  for (Bytes i = 0; i < size; ++i) bytes[i] = i * 7 + i / 251 + Bytes{seed} * 13 + 1;
  return bytes;
}

/// Names the parameter of a test that runs against each kind of partner.
inline std::string style_name(const testing::TestParamInfo<PlainMemory::Style>& info) {
  constexpr const char* kNames[] = {"FourPhases", "NoEndRequest", "Updated", "Completed"};
  return kNames[static_cast<int>(info.param)];
}
inline auto all_styles() {
  using Style = PlainMemory::Style;
  return testing::Values(Style::kFourPhases, Style::kNoEndRequest, Style::kUpdated,
                         Style::kCompleted);
}

}  // namespace gputlm::test
