#include "interconnect/verification/recorder.h"

#include <fmt/core.h>

#include <iomanip>
#include <sstream>

#include "interconnect/kernel/clock.h"
#include "interconnect/verification/transaction_monitor.h"

namespace gputlm {
namespace {

class Lines : public TransactionMonitor {
 public:
  Lines(std::ostream& out, const std::string& socket) : out_(out) {
    std::ostringstream quoted;
    quoted << std::quoted(socket, '"', '"');
    socket_ = quoted.str();
  }

  void on_response(const Record& record) override {
    constexpr const char* kCommands[] = {"read", "write", "ignore"};
    const Origin& origin = record.origin;
    out_ << fmt::format(
        "{},{},{:#x},{},{},{},{},{},{}\n", socket_, kCommands[record.command], record.address,
        record.size, to_picoseconds(record.requested), to_picoseconds(record.accepted),
        to_picoseconds(record.answered), record.status == tlm::TLM_OK_RESPONSE ? "ok" : "error",
        origin.sm == Origin::kNoSm
            ? ",,,"
            : fmt::format("{},{},{},{}", origin.sm, origin.block, origin.warp, origin.pc));
  }

 private:
  std::ostream& out_;
  std::string socket_;
};

}  // namespace

Recorder::Recorder(std::ostream& out, bool writes_header) : out_(out) {
  if (!writes_header) return;
  out << "socket,command,address,bytes,requested_ps,accepted_ps,answered_ps,status,sm,block,warp,"
         "pc\n";
}

std::shared_ptr<Monitor> Recorder::monitor(const std::string& socket) const {
  return std::make_shared<Lines>(out_, socket);
}

}  // namespace gputlm
