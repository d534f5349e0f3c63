#include "interconnect/noc/cluster_network.h"

#include "testbenches/support/bench.h"

namespace gputlm::test {
namespace {

using testing::ElementsAre;
using testing::Pair;

/// The network of the second of two GPCs, which has SMs 1, 3 and 5.
class ClusterNetworkTest : public Bench {
 protected:
  static constexpr unsigned kGpc = 1;

  ClusterNetworkTest() {
    for (unsigned index = 0; index < floorplan.count_sms_in_gpc(kGpc); ++index) {
      auto& socket = sms.emplace_back(sc_core::sc_gen_unique_name("sm")).socket;
      socket.bind(network.sms[index]);
      socket.on_message = [this, index](const ClusterMessage& message) {
        deliveries.emplace_back(floorplan.get_sm(kGpc, index), message.cycle);
      };
    }
    sc_core::sc_start(sc_core::SC_ZERO_TIME);
  }

  ClusterMessage send(ClusterMessage message) {
    sms[floorplan.get_index_in_gpc(message.from)].socket.send(message);
    return message;
  }
  void publish(unsigned sm) { send({ClusterMessage::kPublish, 0, sm}); }

  const Floorplan floorplan{6, 2};
  const ClusterNetwork::Config config;
  const Cycles latency = config.latency;
  const Bytes width = config.width;
  ClusterNetwork network{"network", config, floorplan, kGpc};
  std::deque<Stub<UnitInitiator<ClusterMessage>>> sms;
  std::vector<std::pair<unsigned, Cycles>> deliveries;  // The receiving SM and the arrival cycle.
};

TEST_F(ClusterNetworkTest, DeliversAMessageOnceWhenItsSenderPublishes) {
  EXPECT_EQ(send({ClusterMessage::kArrival, 10, 1, 5}).cycle, 10 + latency);
  publish(3);
  EXPECT_THAT(deliveries, ElementsAre());
  publish(1);
  publish(1);
  EXPECT_THAT(deliveries, ElementsAre(Pair(5, 10 + latency)));
}

TEST_F(ClusterNetworkTest, SerialisesTheMessagesOfOneSenderAtItsWidth) {
  EXPECT_EQ(send({ClusterMessage::kDeposit, 10, 1, 3, 4 * width}).started_at, 10);
  EXPECT_EQ(send({ClusterMessage::kDeposit, 11, 1, 5, width + 1}).started_at, 14);
  EXPECT_EQ(send({ClusterMessage::kDeposit, 11, 5, 3, width}).started_at, 11);
  publish(1);
  publish(5);
  EXPECT_THAT(deliveries,
              ElementsAre(Pair(3, 13 + latency), Pair(5, 15 + latency), Pair(3, 11 + latency)));
  EXPECT_EQ(network.stats(0).messages.value(), 2);
  EXPECT_EQ(network.stats(0).bytes.value(), 5 * width + 1);
}

TEST_F(ClusterNetworkTest, AMulticastBypassesTheSendersPort) {
  send({ClusterMessage::kDeposit, 0, 1, 3, 8 * width});
  EXPECT_EQ(send({ClusterMessage::kMulticast, 1, 1, 3, 8 * width}).cycle, 1 + latency);
  EXPECT_EQ(send({ClusterMessage::kArrival, 2, 1, 3}).started_at, 8);
}

}  // namespace
}  // namespace gputlm::test
