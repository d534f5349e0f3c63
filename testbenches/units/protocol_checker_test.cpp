// Plants one violation at a time in an otherwise legal exchange.
#include "interconnect/verification/protocol_checker.h"

#include <tlm_utils/simple_initiator_socket.h>

#include "interconnect/kernel/process.h"
#include "interconnect/tlm/probe.h"
#include "testbenches/support/bench.h"
#include "testbenches/support/ptx.h"

namespace gputlm::test {
namespace {

using sc_core::sc_time;
using tlm::BEGIN_REQ;
using tlm::BEGIN_RESP;
using tlm::END_REQ;
using tlm::END_RESP;
using tlm::TLM_ACCEPTED;
using tlm::TLM_COMPLETED;
using tlm::TLM_UPDATED;

/// Both ends of a socket, as a script. Times are in nanoseconds.
struct Script {
  struct Reply {
    tlm::tlm_sync_enum status = TLM_ACCEPTED;
    tlm::tlm_phase phase = tlm::UNINITIALIZED_PHASE;  // That of the call.
    int more_delay = 0;
  };

  Transaction& fresh() {
    Transaction& payload = pool.take();
    prepare(payload, tlm::TLM_WRITE_COMMAND, 0, payload.bytes.data(), 4);
    return payload;
  }
  void call(Monitor::Path path, Payload& payload, tlm::tlm_phase phase, const Reply& reply,
            int delay) {
    const bool answers =
        phase == BEGIN_RESP || reply.phase == BEGIN_RESP || reply.status == TLM_COMPLETED;
    if (phase != BEGIN_REQ && answers && sets_status)
      payload.set_response_status(tlm::TLM_OK_RESPONSE);
    checker.on_call(path, payload, phase, sc_time(delay, sc_core::SC_NS));
    if (inside) std::exchange(inside, nullptr)();
    if (answers && sets_status) payload.set_response_status(tlm::TLM_OK_RESPONSE);
    checker.on_return(path, payload, reply.status,
                      reply.phase == tlm::UNINITIALIZED_PHASE ? phase : reply.phase,
                      sc_time(delay + reply.more_delay, sc_core::SC_NS));
  }
  void forward(Payload& payload, tlm::tlm_phase phase, const Reply& reply = {TLM_ACCEPTED, {}, 0},
               int delay = 5) {
    call(Monitor::Path::kForward, payload, phase, reply, delay);
  }
  void backward(Payload& payload, tlm::tlm_phase phase, const Reply& reply = {TLM_ACCEPTED, {}, 0},
                int delay = 5) {
    call(Monitor::Path::kBackward, payload, phase, reply, delay);
  }
  Payload& accepted(Payload& payload) {
    forward(payload, BEGIN_REQ, {TLM_UPDATED, END_REQ});
    return payload;
  }

  std::vector<std::string> reports;
  ProtocolChecker checker{"socket",
                          [this](const std::string& report) { reports.push_back(report); }};
  Pool pool;
  Transaction& a = fresh();
  Transaction& b = fresh();
  bool sets_status = true;
  std::function<void()> inside;  // The next callee does this.
};

TEST(ProtocolChecker, IsSilentOnEveryLegalPath) {
  Script s;
  s.forward(s.a, BEGIN_REQ);
  s.backward(s.a, END_REQ);
  s.forward(s.b, BEGIN_REQ);
  s.backward(s.b, BEGIN_RESP, {TLM_UPDATED, END_RESP, 1});
  s.backward(s.a, BEGIN_RESP);
  s.forward(s.a, END_RESP, {TLM_COMPLETED});
  s.forward(s.fresh(), BEGIN_REQ, {TLM_COMPLETED, {}, 3});
  s.backward(s.accepted(s.fresh()), BEGIN_RESP, {TLM_COMPLETED});
  Payload& last = s.fresh();
  s.forward(last, BEGIN_REQ, {TLM_UPDATED, BEGIN_RESP});
  s.forward(last, END_RESP);
  EXPECT_THAT(s.reports, testing::IsEmpty());
}

struct Violation {
  const char* report;
  void (*plant)(Script&);
};

// clang-format off
const Violation kViolations[] = {
    {"request exclusion", [](Script& s) { s.forward(s.a, BEGIN_REQ); s.forward(s.b, BEGIN_REQ); }},
    {"response exclusion", [](Script& s) { s.backward(s.accepted(s.a), BEGIN_RESP); s.backward(s.accepted(s.b), BEGIN_RESP); }},
    {"response exclusion", [](Script& s) { s.backward(s.accepted(s.a), BEGIN_RESP); s.forward(s.b, BEGIN_REQ, {TLM_UPDATED, BEGIN_RESP}); }},
    {"response exclusion", [](Script& s) { s.backward(s.accepted(s.a), BEGIN_RESP); s.forward(s.b, BEGIN_REQ, {TLM_COMPLETED}); }},
    {"and a reference", [](Script& s) { s.accepted(s.a).release(); s.backward(s.a, BEGIN_RESP); }},
    {"needs a reference", [](Script& s) { s.a.release(); s.checker.on_blocking_call(s.a, {}); }},
    {"have changed", [](Script& s) { Byte off = 0; s.a.set_read(); s.a.set_byte_enable_ptr(&off); s.a.set_byte_enable_length(1); s.accepted(s.a).get_data_ptr()[1] ^= 1; s.backward(s.a, BEGIN_RESP); }},
    {"begins again", [](Script& s) { s.forward(s.accepted(s.a), BEGIN_REQ); }},
    {"wrong side", [](Script& s) { s.backward(s.a, BEGIN_REQ); }},
    {"wrong side", [](Script& s) { s.forward(s.accepted(s.a), BEGIN_RESP); }},
    {"wrong side", [](Script& s) { s.forward(s.a, BEGIN_REQ, {TLM_UPDATED, END_RESP}); }},
    {"out of order", [](Script& s) { s.backward(s.accepted(s.a), END_REQ); }},
    {"out of order", [](Script& s) { s.forward(s.accepted(s.a), END_RESP); }},
    {"not under way", [](Script& s) { s.forward(s.a, BEGIN_REQ, {TLM_COMPLETED}); s.backward(s.a, BEGIN_RESP); }},
    {"goes backwards", [](Script& s) { s.backward(s.accepted(s.a), BEGIN_RESP, {}, 4); }},
    {"shortened", [](Script& s) { s.forward(s.a, BEGIN_REQ, {TLM_COMPLETED, {}, -1}); }},
    {"TLM_ACCEPTED comes", [](Script& s) { s.forward(s.a, BEGIN_REQ, {TLM_ACCEPTED, END_REQ}); }},
    {"TLM_ACCEPTED comes", [](Script& s) { s.forward(s.a, BEGIN_REQ, {TLM_ACCEPTED, {}, 1}); }},
    {"same phase", [](Script& s) { s.forward(s.a, BEGIN_REQ, {TLM_UPDATED}); }},
    {"TLM_COMPLETED answers", [](Script& s) { s.forward(s.a, BEGIN_REQ); s.backward(s.a, END_REQ, {TLM_COMPLETED}); }},
    {"opposite path", [](Script& s) { s.inside = [&s] { s.backward(s.a, END_REQ); }; s.forward(s.a, BEGIN_REQ); }},
    {"memory manager", [](Script& s) { Payload own; prepare(own, tlm::TLM_READ_COMMAND, 0, s.a.bytes.data(), 4); s.forward(own, BEGIN_REQ); }},
    {"not TLM_INCOMPLETE", [](Script& s) { s.a.set_response_status(tlm::TLM_OK_RESPONSE); s.forward(s.a, BEGIN_REQ); }},
    {"DMI hint", [](Script& s) { s.a.set_dmi_allowed(true); s.forward(s.a, BEGIN_REQ); }},
    {"no data array", [](Script& s) { s.a.set_data_length(0); s.forward(s.a, BEGIN_REQ); }},
    {"streaming width", [](Script& s) { s.a.set_streaming_width(0); s.forward(s.a, BEGIN_REQ); }},
    {"byte enables are", [](Script& s) { Byte one = 1; s.a.set_byte_enable_ptr(&one); s.a.set_byte_enable_length(1); s.forward(s.a, BEGIN_REQ); }},
    {"no status", [](Script& s) { s.sets_status = false; s.forward(s.a, BEGIN_REQ, {TLM_COMPLETED}); }},
    {"no status", [](Script& s) { s.sets_status = false; s.backward(s.accepted(s.a), BEGIN_RESP); }},
    {"no status", [](Script& s) { s.checker.on_blocking_call(s.a, {}); s.checker.on_blocking_return(s.a, {}); }},
    {"have changed", [](Script& s) { s.accepted(s.a).set_data_length(2); s.backward(s.a, BEGIN_RESP); }},
    {"have changed", [](Script& s) { s.accepted(s.a).get_data_ptr()[3] ^= 1; s.backward(s.a, BEGIN_RESP); }},
};
// clang-format on

TEST(ProtocolChecker, NoticesARequestThatIsNeverAnswered) {
  Script s;
  s.forward(s.a, BEGIN_REQ);
  s.backward(s.a, END_REQ);
  s.checker.require_idle();
  EXPECT_THAT(s.reports, testing::ElementsAre("socket: a request was never answered"));
  s.backward(s.a, BEGIN_RESP, {TLM_COMPLETED});
  EXPECT_TRUE(s.checker.is_idle());
}

TEST(ProtocolChecker, ReportsEachViolationAndNothingElse) {
  for (const Violation& violation : kViolations) {
    Script script;
    violation.plant(script);
    EXPECT_THAT(script.reports, testing::ElementsAre(testing::HasSubstr(violation.report)))
        << "violation " << &violation - kViolations;
  }
}

struct BlocksInAMethod : sc_core::sc_module {
  explicit BlocksInAMethod(const sc_core::sc_module_name& name) : sc_module(name) {
    spawn_method("method", start, [this] {
      sc_time delay;
      socket->b_transport(script.a, delay);
    });
    start.notify(1, sc_core::SC_NS);
  }
  tlm_utils::simple_initiator_socket<BlocksInAMethod> socket{"socket"};
  sc_core::sc_event start;
  Script script;
};

TEST(ProtocolChecker, OnAProbeItReportsAnErrorAboutOtherPeoplesSockets) {
  BlocksInAMethod initiator("initiator");
  Probe<> probe("probe");
  PlainMemory memory("memory", 8, PlainMemory::Style::kCompleted, {});
  initiator.socket.bind(probe.in);
  probe.out.bind(memory.socket);
  probe.monitors.add(ProtocolChecker::make("theirs"));
  EXPECT_THAT([] { sc_core::sc_start(); },
              fails_with<sc_core::sc_report>("theirs: b_transport is called from a method"));
}

}  // namespace
}  // namespace gputlm::test
