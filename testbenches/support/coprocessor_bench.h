#pragma once

#include <cstring>
#include <map>
#include <optional>
#include <utility>
#include <vector>

#include "interconnect/tlm/unit_socket.h"
#include "interconnect/unit_protocols.h"
#include "modules/isa/memory/warp_access.h"
#include "testbenches/support/bench.h"
#include "testbenches/support/warp_bench.h"

namespace gputlm::test {

/// A mock SM and L1 for a texture unit or an RT core. Addresses are offsets into `memory`.
class CoprocessorBench : public testing::Test, protected WarpBench {
 protected:
  static constexpr Cycles kHitLatency = 40;
  static constexpr Cycles kMissLatency = 300;

  struct Completion {
    Cycles done_at;
    std::optional<isa::Fault> fault;
  };

  template <typename Socket>
  void bind_unit(Socket& from_sm) {
    sm_.socket.bind(from_sm);
    sm_.socket.on_message = [this](CoprocessorMessage& message) { handle_message(message); };
    sc_core::sc_start(sc_core::SC_ZERO_TIME);
  }

  /// Sends a kStart in the current cycle, and returns its token.
  std::uint64_t send_start(CoprocessorMessage message) {
    message.token = next_token_++;
    send_message(message);
    return message.token;
  }

  /// Advances the unit and completes its loads until neither has an event left.
  void run_until_idle() {
    while (next_event_ != kNever || !misses_.empty()) {
      if (!misses_.empty() && misses_.begin()->first <= next_event_) {
        complete_miss();
      } else {
        cycle = next_event_;
        send_message({CoprocessorMessage::kAdvance});
      }
    }
  }

  template <typename Value>
  void write_memory(Address address, const Value& value) {
    std::memcpy(&memory[address], &value, sizeof(value));
  }

  std::vector<Byte> memory = std::vector<Byte>(64 * kKiB);
  /// So many of the next loads miss, and complete with a kLoaded. The others hit.
  unsigned remaining_miss_count = 0;
  /// The L1 refuses loads while so many misses are outstanding.
  std::size_t max_outstanding_misses = 64;

  Cycles cycle = 0;
  std::vector<Cycles> load_cycles;                  // Of the loads that the L1 accepted.
  std::map<std::uint64_t, Cycles> taken_cycles;     // By token.
  std::map<std::uint64_t, Completion> completions;  // By token.

 private:
  struct Miss {
    std::uint32_t request;
    isa::WarpAccess access;
  };

  void send_message(CoprocessorMessage message) {
    message.cycle = cycle;
    sm_.socket.send(message);
    next_event_ = std::max(message.next_event, cycle);
  }

  void handle_message(CoprocessorMessage& message) {
    if (message.kind == CoprocessorMessage::kLoad) return handle_load(message);
    if (message.kind == CoprocessorMessage::kTaken) {
      taken_cycles[message.token] = message.cycle;
      return;
    }
    Completion completion{message.done_at, std::nullopt};
    if (message.fault != nullptr) completion.fault = *message.fault;
    EXPECT_TRUE(completions.emplace(message.token, completion).second)
        << "token " << message.token << " completed twice";
  }

  void handle_load(CoprocessorMessage& load) {
    if (misses_.size() >= max_outstanding_misses) {
      load.is_refused = has_refused_load_ = true;
      return;
    }
    load_cycles.push_back(load.cycle);
    if (load.access->greatest_low >= memory.size()) {
      load.fault = &address_fault_;
    } else if (remaining_miss_count != 0) {
      --remaining_miss_count;
      misses_.emplace(load.cycle + kMissLatency, Miss{load.request, *load.access});
      return;
    } else {
      perform_load(*load.access);
    }
    load.done_at = load.cycle + kHitLatency;
  }

  void complete_miss() {
    const auto miss = misses_.extract(misses_.begin());
    perform_load(miss.mapped().access);
    CoprocessorMessage loaded{CoprocessorMessage::kLoaded};
    loaded.request = miss.mapped().request;
    loaded.done_at = cycle = miss.key();
    send_message(loaded);
    if (std::exchange(has_refused_load_, false)) next_event_ = cycle;
  }

  void perform_load(const isa::WarpAccess& access) {
    isa::perform(access, isa::kWholeOffset, access.lanes, memory.data());
  }

  Stub<UnitInitiator<CoprocessorMessage>> sm_{"sm"};
  std::multimap<Cycles, Miss> misses_;  // By completion cycle.
  isa::Fault address_fault_{isa::Fault::kIllegalAddress, "load outside the mock memory"};
  Cycles next_event_ = kNever;
  std::uint64_t next_token_ = 1;
  bool has_refused_load_ = false;
};

}  // namespace gputlm::test
