// All that a SystemC application or a plugin needs. See doc/systemc.md.
#pragma once

#include "interconnect/kernel/process.h"
#include "interconnect/verification/monitor_sockets.h"
#include "interconnect/verification/protocol_checker.h"
#include "interconnect/verification/random_memory.h"
#include "interconnect/verification/recorder.h"
#include "interconnect/verification/traffic_generator.h"
#include "interconnect/verification/waveform.h"
#include "modules/isa/matrix/matrix.h"
#include "platforms/config/config_file.h"
#include "platforms/driver/context.h"
#include "platforms/gpu/gpu_device.h"
#include "platforms/system/system.h"
