// Checks of the commands in the ring, which a driver other than ours may have written. Each
// function throws SimulationError with the field's value and the expected range.
#pragma once

#include <cstring>

#include "modules/command_processor/command_ring.h"

namespace gputlm {

/// What the SMs accept of a launch.
struct LaunchLimits {
  unsigned warp_slots;  // Of one SM.
  unsigned max_cluster_blocks;
};

void validate_body_size(const CommandRing::Command& command, Bytes min_size);
void validate_command(const CopyCommand& command);
void validate_command(const LoadCommand& command);
void validate_command(const MapCommand& command);
void validate_command(const MapHostCommand& command);
void validate_command(const SignalCommand& command);
void validate_command(const TextureCommand& command);
void validate_launch(const LaunchCommand& command, const isa::Kernel& kernel, Bytes parameter_bytes,
                     const LaunchLimits& limits);

/// The struct at the start of the command's body.
template <typename Body>
Body decode_body(const CommandRing::Command& command) {
  validate_body_size(command, sizeof(Body));
  Body body;
  std::memcpy(&body, command.body.data(), sizeof(Body));
  return body;
}

}  // namespace gputlm
