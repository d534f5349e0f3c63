#include "interconnect/kernel/clock.h"

#include <algorithm>

#include "interconnect/kernel/process.h"

namespace gputlm {

Clock::Clock(const sc_core::sc_module_name& name, Hertz frequency)
    : sc_module(name), frequency_(frequency), time_base_(frequency) {
  resolution_ps_ =
      std::max<Picoseconds>(gputlm::to_picoseconds(sc_core::sc_get_time_resolution()), 1);
  if (get_duration(1) % resolution_ps_ == 0) period_ = to_sc_time(get_duration(1)).value();

  spawn_method("on_event", edge_event_, [this] { on_event(); });
}

void Clock::end_of_elaboration() {
  const std::size_t words = ceil_div(tickers_.size(), 64);
  summary_words_ = ceil_div(words, 64);
  slot_words_ = summary_words_ + words;
  wheel_.resize(kWheelSlots * slot_words_);

  std::stable_sort(tickers_.begin(), tickers_.end(),
                   [](const Ticker* a, const Ticker* b) { return a->phase_ < b->phase_; });
  far_future_ = {};
  for (unsigned index = 0; index < tickers_.size(); ++index) {
    tickers_[index]->index_ = index;
    if (tickers_[index]->due_ != kNever) far_future_.emplace(tickers_[index]->due_, index);
  }
}

void Clock::schedule(Ticker& ticker, Cycles cycle) {
  cycle = std::max(cycle, now());
  ticker.due_ = cycle;
  if (cycle - edge_ < kWheelSlots && !wheel_.empty()) {
    mark(ticker.index_, cycle);
  } else {
    far_future_.emplace(cycle, ticker.index_);
  }
  if (!on_edge_) notify_for(cycle);
}

void Clock::run_ahead(Cycles quantum) {
  quantum_ = period_ != 0 ? std::max<Cycles>(quantum, 1) : 1;
  lead_ = quantum_ == 1 ? 0 : std::min<std::uint64_t>(64, period_ - 1);
}

Cycles Clock::get_first_open_cycle() const {
  if (on_edge_ || quantum_ == 1) return now();
  const Cycles quantum_end =
      round_up((simcontext()->time_stamp().value() + lead_) / period_ + 1, quantum_);
  return is_quantum_pending_ ? std::max(now(), quantum_end - quantum_) : quantum_end;
}

double Clock::get_max_seconds() const {
  return std::min(
      {time_base_.to_seconds(0x1p46), 0x1p58 / kSecond, sc_core::sc_max_time().to_seconds()});
}

Cycles Clock::coarse_cycle_at(std::uint64_t time) const {
  const Picoseconds period_ps = get_duration(1);
  return time == 0 ? 0
                   : std::max(time * resolution_ps_ / period_ps,
                              (time - 1) * resolution_ps_ / period_ps + 1);
}

void Clock::notify_for(Cycles cycle) {
  first_due_ = std::min(first_due_, cycle);
  const std::uint64_t start = time_of(quantum_ == 1 ? cycle : cycle - cycle % quantum_);
  const std::uint64_t present = simcontext()->time_stamp().value() + lead_;
  wake_event_->notify(sc_core::sc_time::from_value(start - std::min(start, present)));
}

void Clock::on_event() {
  run_until(quantum_ == 1 ? now() + 1 : round_up(now() + 1, quantum_));
  if (first_due_ != kNever) notify_for(first_due_);
}

/// Runs the edges before `end`, without the SystemC kernel. A suspended clock stays on its edge,
/// and the next call continues there.
void Clock::run_until(Cycles end) {
  Cycles next = std::exchange(is_suspended_, false) ? edge_ : first_due_;
  is_quantum_pending_ = false;
  on_edge_ = true;
  for (; next < end; next = next_edge()) {
    edge_ = next;
    run_edge();
    if (is_suspended_) return;
  }
  on_edge_ = false;
  first_due_ = next;
}

void Clock::run_edge() {
  for (; !far_future_.empty() && far_future_.top().first <= edge_; far_future_.pop()) {
    mark(far_future_.top().second, edge_);
  }
  Bits* bits = slot(edge_);
  for (std::size_t summary = 0; summary < summary_words_;) {
    if (bits[summary] == 0) {
      ++summary;
      continue;
    }
    const std::size_t word = summary * 64 + lowest_bit(bits[summary]);
    Bits& tickers = bits[summary_words_ + word];
    Ticker& ticker = *tickers_[word * 64 + lowest_bit(tickers)];
    tickers &= tickers - 1;
    if (tickers == 0) bits[summary] &= bits[summary] - 1;
    if (ticker.due_ != edge_ || ticker.group_ != nullptr) continue;
    ticker.run(edge_);
    if (is_suspended_) return;
    summary = 0;  // It may have woken an earlier ticker for this same edge.
  }
  occupied_[edge_ % kWheelSlots / 64] &= ~bit(edge_ % 64);
}

Cycles Clock::next_edge() const {
  const Cycles far = far_future_.empty() ? kNever : far_future_.top().first;
  for (Cycles cycle = edge_ + 1; cycle < edge_ + kWheelSlots; cycle += 64 - cycle % 64) {
    const Bits ahead = occupied_[cycle % kWheelSlots / 64] >> cycle % 64;
    if (ahead != 0) return std::min(far, cycle + lowest_bit(ahead));
  }
  return far;
}

Ticker::Ticker(Clock& clock, std::function<void(Cycles)> on_tick, Phase phase)
    : clock_(clock), index_(clock.tickers_.size()), phase_(phase), on_tick_(std::move(on_tick)) {
  clock.tickers_.push_back(this);
}

}  // namespace gputlm
