#include "modules/command_processor/stream_queues.h"

#include <gmock/gmock.h>

#include <vector>

namespace gputlm::test {
namespace {

using testing::ElementsAre;
using StartResult = StreamQueues::StartResult;

/// A launch stays in progress, a signal completes at once, and a wait is for `wait`.
class StreamQueuesTest : public testing::Test {
 protected:
  void push(QueueId queue, CommandKind kind) { queues.push_command({kind, queue, {}, 0}); }
  /// Returns the queue of each command that started.
  std::vector<QueueId> start_commands() {
    std::vector<QueueId> started;
    const bool has_started = queues.start_commands([&](const CommandRing::Command& command) {
      StartResult result = StartResult::kCompleted;
      if (command.kind == CommandKind::kLaunch) result = StartResult::kInProgress;
      if (command.kind == CommandKind::kWait) result = queues.start_wait(command.queue, wait);
      if (result != StartResult::kStalled) started.push_back(command.queue);
      return result;
    });
    EXPECT_EQ(has_started, !started.empty());
    return started;
  }

  StreamQueues queues;
  WaitCommand wait{2, 2};
};

TEST_F(StreamQueuesTest, ACommandInProgressStallsOnlyItsOwnQueue) {
  push(2, CommandKind::kSignal);
  push(1, CommandKind::kLaunch);
  push(1, CommandKind::kSignal);
  push(2, CommandKind::kSignal);
  EXPECT_THAT(start_commands(), ElementsAre(1, 2, 2));
  EXPECT_THAT(start_commands(), ElementsAre());
  EXPECT_TRUE(queues.has_unstarted_commands());
  queues.complete_command(1);
  EXPECT_THAT(start_commands(), ElementsAre(1));
  EXPECT_FALSE(queues.has_unstarted_commands());
}

TEST_F(StreamQueuesTest, AWaitEndsInTheSameCallAsTheAwaitedCommand) {
  push(1, CommandKind::kWait);
  push(2, CommandKind::kSignal);
  EXPECT_THAT(start_commands(), ElementsAre(2));
  EXPECT_TRUE(queues.has_unstarted_commands());
  push(1, CommandKind::kSignal);
  push(2, CommandKind::kSignal);
  EXPECT_THAT(start_commands(), ElementsAre(2, 1, 1));
}

TEST_F(StreamQueuesTest, DecodingStartsOnceForEachCommand) {
  push(1, CommandKind::kSignal);
  EXPECT_EQ(queues.start_decode(1, 100), 100);
  EXPECT_EQ(queues.start_decode(1, 150), 100);
  EXPECT_TRUE(queues.is_decoding());
  push(1, CommandKind::kLaunch);
  push(1, CommandKind::kLaunch);
  start_commands();
  EXPECT_FALSE(queues.is_decoding());
  EXPECT_EQ(queues.start_decode(1, 300), 300);
}

TEST_F(StreamQueuesTest, DiscardedCommandsDoNotStartAfterALaterCompletion) {
  wait.commands = 1;
  push(1, CommandKind::kWait);
  push(2, CommandKind::kLaunch);
  push(2, CommandKind::kSignal);
  EXPECT_THAT(start_commands(), ElementsAre(2));
  queues.discard_unstarted_commands();
  queues.complete_command(2);
  EXPECT_FALSE(queues.has_unstarted_commands());
  EXPECT_THAT(start_commands(), ElementsAre());
}

}  // namespace
}  // namespace gputlm::test
