#include "interconnect/kernel/ticker_group.h"

#include "interconnect/kernel/clock.h"

namespace gputlm {

void TickerGroup::add_ticker(Ticker& ticker) {
  ticker.group_index_ = tickers_.size();
  tickers_.push_back(&ticker);
  word_count_ = ceil_div(tickers_.size(), 64);
  if (tickers_.size() > kMaxSearchedTickers) due_bits_.resize(kMaxSpan * word_count_);
}

void TickerGroup::detach_from_clock() {
  for (Ticker* ticker : tickers_) ticker->group_ = this;
}

void TickerGroup::attach_to_clock() {
  for (Ticker* ticker : tickers_) {
    ticker->group_ = nullptr;
    if (ticker->due_ != kNever) ticker->clock_.schedule(*ticker, ticker->due_);
  }
}

Cycles TickerGroup::get_next_cycle() const {
  Cycles next = kNever;
  for (const Ticker* ticker : tickers_) next = std::min(next, ticker->due_);
  return next;
}

void TickerGroup::run_until(Cycles begin, Cycles end, PreloadQueue* preloads) {
  if (begin >= end || tickers_.empty()) return;
  due_bits_.empty() ? run_by_search(begin, end, preloads) : run_by_table(begin, end);
}

void TickerGroup::run_by_search(Cycles begin, Cycles end, PreloadQueue* preloads) {
  for (Cycles cycle = begin;;) {
    // The minimum of these keys is the earliest cycle, and in it the lowest index.
    std::uint64_t first = kNever * kMaxSearchedTickers;
    for (std::size_t index = 0; index < tickers_.size(); ++index)
      first = std::min(first, std::max(tickers_[index]->due_, cycle) * kMaxSearchedTickers + index);
    cycle = first / kMaxSearchedTickers;
    if (cycle >= end) return;
    if (preloads != nullptr) preloads->step();
    tickers_[first % kMaxSearchedTickers]->run(cycle);
  }
}

void TickerGroup::run_by_table(Cycles begin, Cycles end) {
  cycle_ = begin;
  end_ = end;
  for (unsigned index = 0; index < tickers_.size(); ++index) schedule(index, tickers_[index]->due_);
  for (; cycle_ < end; ++cycle_) {
    std::uint64_t* const words = get_due_bits(cycle_);
    for (unsigned word = 0; word < word_count_;) {
      if (words[word] == 0) {
        ++word;
        continue;
      }
      Ticker& ticker = *tickers_[word * 64 + lowest_bit(words[word])];
      words[word] &= words[word] - 1;
      if (ticker.due_ > cycle_) continue;
      ticker.run(cycle_);
      word = 0;  // It may have woken an earlier ticker for this same cycle.
    }
  }
  end_ = 0;
}

}  // namespace gputlm
