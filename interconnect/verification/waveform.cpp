#include "interconnect/verification/waveform.h"

#include "interconnect/kernel/clock.h"
#include "interconnect/verification/transaction_monitor.h"
#include "interconnect/verification/vcd_writer.h"

namespace gputlm {

class Waveform::Signals : public TransactionMonitor {
 public:
  Signals(Agenda& agenda, VcdWriter* writer) : agenda_(agenda), writer_(writer) {}

  void on_request(const Record& record) override {
    agenda_.after(record.requested - sc_core::sc_time_stamp(), [this, record] {
      ++open;
      ++requests;
      address = record.address;
      write = record.command == tlm::TLM_WRITE_COMMAND;
      update_writer();
    });
  }
  void on_response(const Record& record) override {
    agenda_.after(record.answered - sc_core::sc_time_stamp(), [this] {
      --open;
      update_writer();
    });
  }

  unsigned open = 0;
  unsigned requests = 0;
  sc_dt::uint64 address = 0;
  bool write = false;
  std::size_t first_index = 0;  // In the writer, which has the four in this order.

 private:
  void update_writer() const {
    if (writer_ == nullptr) return;
    const Picoseconds time = to_picoseconds(sc_core::sc_time_stamp());
    std::size_t index = first_index;
    for (const std::uint64_t value : std::array<std::uint64_t, 4>{open, requests, address, write})
      writer_->set_value(index++, value, time);
  }

  Agenda& agenda_;
  VcdWriter* writer_;
};

std::shared_ptr<Monitor> Waveform::monitor(const std::string& socket) {
  Signals& signals = *sockets_.emplace_back(std::make_shared<Signals>(agenda_, writer_));
  const auto add_signal = [&](const auto& value, const char* name, unsigned bit_count) {
    if (writer_ != nullptr) return writer_->add_signal(socket + name, bit_count);
    sc_core::sc_trace(file_, value, socket + name);
    return std::size_t{0};
  };
  signals.first_index = add_signal(signals.open, ".open", 32);
  add_signal(signals.requests, ".requests", 32);
  add_signal(signals.address, ".address", 64);
  add_signal(signals.write, ".write", 1);
  return sockets_.back();
}

}  // namespace gputlm
