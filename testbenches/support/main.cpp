#include <gmock/gmock.h>

#include <cstdlib>
#include <systemc>

#include "interconnect/verification/monitor_sockets.h"
#include "interconnect/verification/protocol_checker.h"

int sc_main(int argc, char* argv[]) {
  // A SystemC warning fails the test, and so does a breach of the protocol on any of our sockets.
  sc_core::sc_report_handler::set_actions(sc_core::SC_WARNING, sc_core::SC_THROW);
  // A monitor replaces records with generic payloads, so tests of records name their modules
  // "unmonitored".
  const gputlm::MonitorSockets checkers(
      "checkers", [](const std::string& socket) -> std::shared_ptr<gputlm::Monitor> {
        return socket.find("unmonitored") == std::string::npos
                   ? gputlm::ProtocolChecker::make(socket)
                   : nullptr;
      });
  testing::InitGoogleMock(&argc, argv);
  return RUN_ALL_TESTS();
}

int main(int argc, char* argv[]) {
  setenv("SC_COPYRIGHT_MESSAGE", "DISABLE", 1);
  setenv("GPUTLM_CACHE", GPUTLM_CACHE_DIRECTORY, 1);
  return sc_main(argc, argv);
}
