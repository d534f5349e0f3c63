#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>
#include <functional>
#include <queue>
#include <systemc>
#include <utility>
#include <vector>

#include "interconnect/kernel/ticker_group.h"
#include "interconnect/kernel/time_base.h"

namespace gputlm {

/// A gated clock. It is the one SystemC process of the units that share it, and it runs only on
/// edges for which one of them has asked. Within an edge they run by Ticker::Phase and then in the
/// order of their construction, so results never depend on how a SystemC kernel orders its
/// processes.
class Clock : public sc_core::sc_module {
 public:
  Clock(const sc_core::sc_module_name& name, Hertz frequency);

  /// Lets it run `quantum` cycles at once, just before the first of them. That is exact if whatever
  /// reaches its units from outside is announced a quantum before. A QuantumScheduler orders
  /// several such clocks.
  void run_ahead(Cycles quantum);

  /// Whether it is in a concurrent quantum of a QuantumScheduler. Its units must then neither call
  /// the SystemC kernel nor access state outside the clock.
  bool is_concurrent() const { return is_concurrent_; }
  /// Calls `action` now, or on the SystemC thread at the end of the concurrent quantum.
  void run_serially(std::function<void()> action) {
    is_concurrent_ ? deferred_actions_.push_back(std::move(action)) : action();
  }
  /// Like run_serially, but `action` also precedes the remaining ticks of every suspended clock.
  void run_before_resumption(std::function<void()> action) {
    is_concurrent_ ? priority_actions_.push_back(std::move(action)) : action();
  }
  /// Ends a concurrent quantum after the current tick. The remaining ticks run on the SystemC
  /// thread, while no other clock runs. It does nothing in any other quantum.
  void suspend_quantum() { is_suspended_ = is_concurrent_; }
  /// For a hook in its units that is not thread-safe. It changes no result.
  void require_kernel_thread() { needs_kernel_thread_ = true; }

  /// The current edge, or between edges the next one.
  Cycles now() const {
    return on_edge_ ? edge_ : std::max(edge_, cycle_after(sc_core::SC_ZERO_TIME));
  }
  /// The current edge, or between edges the first one whose tickers have yet to run. Unlike now(),
  /// it does not depend on which edges of a quantum had a ticker due.
  Cycles get_first_open_cycle() const;
  /// The first edge at or after an annotated delay; of several at one time, the last.
  Cycles cycle_after(const sc_core::sc_time& delay) const {
    const std::uint64_t time = simcontext()->time_stamp().value() + delay.value();
    return period_ != 0 ? ceil_div(time, period_) : coarse_cycle_at(time);
  }
  /// The annotation for an edge that is not in the past.
  sc_core::sc_time delay_until(Cycles cycle) const {
    // An sc_time is its value, and sc_time::from_value is a call into the library at every hop.
    return bit_cast<sc_core::sc_time>(time_of(cycle) - simcontext()->time_stamp().value());
  }

  Hertz frequency() const { return frequency_; }
  const TimeBase& get_time_base() const { return time_base_; }
  /// The exact time of the edge of `cycle`. SystemC runs the edge at the first time that its
  /// resolution can represent and that is not earlier.
  Picoseconds to_picoseconds(Cycles cycle) const { return time_base_.to_picoseconds(cycle); }
  Picoseconds get_duration(Cycles count) const { return time_base_.get_duration(count); }
  Cycles cycles_in(Picoseconds time) const { return time_base_.cycles_in(time); }
  double per_cycle(double per_second) const { return time_base_.per_cycle(per_second); }
  /// The limit of simulated time: Wire counts up to 2^46 cycles, statistics sum the picoseconds of
  /// up to 64 GPUs, and the range of sc_time depends on the time resolution.
  double get_max_seconds() const;

 private:
  friend class QuantumScheduler;
  friend class Ticker;
  friend class TickerGroup;
  static constexpr unsigned kWheelSlots = 256;
  using Bits = std::uint64_t;

  void end_of_elaboration() override;
  std::uint64_t time_of(Cycles cycle) const {
    return period_ != 0 ? cycle * period_ : ceil_div(to_picoseconds(cycle), resolution_ps_);
  }
  Cycles coarse_cycle_at(std::uint64_t time) const;
  void notify_for(Cycles cycle);
  void on_event();
  void run_until(Cycles end);
  void run_edge();
  void schedule(Ticker& ticker, Cycles cycle);
  void mark(unsigned ticker, Cycles cycle) {
    Bits* bits = slot(cycle);
    const unsigned word = ticker / 64;
    occupied_[cycle % kWheelSlots / 64] |= bit(cycle % 64);
    bits[word / 64] |= bit(word % 64);
    bits[summary_words_ + word] |= bit(ticker % 64);
  }
  Cycles next_edge() const;
  Bits* slot(Cycles cycle) { return &wheel_[cycle % kWheelSlots * slot_words_]; }

  std::uint64_t period_ =
      0;  // In units of the time resolution; zero if that is not a whole number.
  Hertz frequency_;
  Picoseconds resolution_ps_ = 1;
  Cycles first_due_ = kNever;
  TimeBase time_base_;
  Cycles quantum_ = 1;
  std::uint64_t lead_ = 0;  // How long before its quantum it runs, in the units of period_.
  Cycles edge_ = 0;
  bool on_edge_ = false;
  bool is_concurrent_ = false;
  bool is_suspended_ = false;
  bool is_quantum_pending_ = false;  // Other clocks are running the quantum before this one does.
  bool needs_kernel_thread_ = false;
  sc_core::sc_event edge_event_;
  sc_core::sc_event* wake_event_ = &edge_event_;  // Or that of its QuantumScheduler.
  std::vector<std::function<void()>> deferred_actions_;
  std::vector<std::function<void()>> priority_actions_;
  std::vector<Ticker*> tickers_;

  // The near future: for each cycle, a bit for each ticker, after summary words that have a bit
  // for each word of those. An entry whose ticker has since asked for another cycle is ignored.
  std::vector<Bits> wheel_;
  std::array<Bits, kWheelSlots / 64> occupied_{};
  std::uint32_t summary_words_ = 0;
  std::uint32_t slot_words_ = 0;
  using Wakeup = std::pair<Cycles, unsigned>;
  std::priority_queue<Wakeup, std::vector<Wakeup>, std::greater<>> far_future_;
};

/// A unit's timer. It keeps only the earliest request, so the callback asks for its next edge.
class Ticker {
 public:
  /// When it runs within an edge.
  enum class Phase : std::uint8_t { kFirst, kNormal, kLast };

  Ticker(Clock& clock, std::function<void(Cycles)> on_tick, Phase phase = Phase::kNormal);
  Ticker(const Ticker&) = delete;
  Ticker& operator=(const Ticker&) = delete;

  Cycles due() const { return due_; }
  /// Whether a TickerGroup runs it at present, and not the clock.
  bool is_detached() const { return group_ != nullptr; }
  /// A cycle in the past means now, and kNever asks for nothing.
  void wake_at(Cycles cycle) {
    if (cycle >= due_) return;
    if (group_ != nullptr) return group_->schedule(group_index_, due_ = cycle);
    if (!clock_.on_edge_ || cycle - clock_.edge_ >= Clock::kWheelSlots)
      return clock_.schedule(*this, cycle);
    clock_.mark(index_, due_ = cycle);
  }
  void cancel() { due_ = kNever; }

 private:
  friend class Clock;
  friend class TickerGroup;

  void run(Cycles cycle) {
    due_ = kNever;
    on_tick_(cycle);
  }

  Cycles due_ = kNever;
  TickerGroup* group_ = nullptr;  // Set while that group runs it, and not the clock.
  Clock& clock_;
  unsigned index_;
  std::uint16_t group_index_ = 0;
  Phase phase_;
  std::function<void(Cycles)> on_tick_;
};

inline Picoseconds to_picoseconds(const sc_core::sc_time& time) {
  return static_cast<Picoseconds>(std::llround(time.to_seconds() * kSecond));
}
/// Rounded up to the time resolution.
inline sc_core::sc_time to_sc_time(Picoseconds time) {
  const Picoseconds resolution = to_picoseconds(sc_core::sc_get_time_resolution());
  return {static_cast<double>(resolution > 1 ? round_up(time, resolution) : time), sc_core::SC_PS};
}

}  // namespace gputlm
