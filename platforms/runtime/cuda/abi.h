// The binary interface of CUDA, as far as it is implemented. It is declared here so that gputlm
// builds with no CUDA toolkit; the test programs check it against the real headers.
#pragma once

#include <cstddef>
#include <cstdint>
#include <utility>

#include "modules/common/types.h"

#define GPUTLM_CUDA_API extern "C" __attribute__((visibility("default")))

namespace gputlm::cuda {

/// cudaError_t. CUresult gives the same numbers to the same causes.
enum class Status : int {
  kSuccess = 0,
  kInvalidValue = 1,
  kMemoryAllocation = 2,
  kNotInitialized = 3,
  kUnloading = 4,
  kInvalidConfiguration = 9,
  kInvalidPitchValue = 12,
  kInvalidSymbol = 13,
  kInvalidChannelDescriptor = 20,
  kInvalidMemcpyDirection = 21,
  kInvalidFilterSetting = 26,
  kInvalidNormSetting = 27,
  kInsufficientDriver = 35,
  kMissingConfiguration = 52,
  kInvalidDeviceFunction = 98,
  kNoDevice = 100,
  kInvalidDevice = 101,
  kInvalidImage = 200,
  kInvalidContext = 201,
  kNoKernelImage = 209,
  kUnsupportedLimit = 215,
  kInvalidPtx = 218,
  kUnsupportedPtxVersion = 222,
  kFileNotFound = 301,
  kOperatingSystem = 304,
  kInvalidResourceHandle = 400,
  kIllegalState = 401,
  kLossyQuery = 402,
  kSymbolNotFound = 500,
  kNotReady = 600,
  kIllegalAddress = 700,
  kLaunchOutOfResources = 701,
  kPeerAccessAlreadyEnabled = 704,
  kPeerAccessNotEnabled = 705,
  kContextDestroyed = 709,
  kAssert = 710,
  kHostMemoryAlreadyRegistered = 712,
  kHostMemoryNotRegistered = 713,
  kIllegalInstruction = 715,
  kMisalignedAddress = 716,
  kInvalidAddressSpace = 717,
  kInvalidPc = 718,
  kLaunchFailure = 719,
  kCooperativeLaunchTooLarge = 720,
  kNotPermitted = 800,
  kNotSupported = 801,
  kCaptureUnsupported = 900,
  kCaptureInvalidated = 901,
  kCaptureMerge = 902,
  kCaptureUnmatched = 903,
  kCaptureUnjoined = 904,
  kCaptureIsolation = 905,
  kCaptureImplicit = 906,
  kCapturedEvent = 907,
  kCaptureWrongThread = 908,
  kGraphExecUpdateFailure = 910,
  kInvalidClusterSize = 912,
  kUnknown = 999,
};

/// cudaGetErrorName and cudaGetErrorString.
const char* get_error_name(Status status);
const char* get_error_message(Status status);

/// Set during a call from code that was compiled with --default-stream per-thread.
inline thread_local bool null_stream_is_per_thread = false;
/// Set during a call of the driver API, which needs cuInit and a current context, and does not
/// change the runtime API's last error.
inline thread_local bool is_driver_call = false;

/// The CUresult for an error code that only the runtime API has; any other is unchanged.
Status convert_to_driver_status(Status status);

/// Runs `call`, which returns a Status, under the rules of the driver API.
template <typename Call>
Status call_as_driver(Call call) {
  const bool was_driver_call = std::exchange(is_driver_call, true);
  const Status status = call();
  is_driver_call = was_driver_call;
  return convert_to_driver_status(status);
}

enum class CaptureMode : int { kGlobal, kThreadLocal, kRelaxed };

enum class CopyKind : int { kHostToHost, kHostToDevice, kDeviceToHost, kDeviceToDevice, kDefault };

struct Triple {  // cudaPos and cudaExtent; x is in bytes.
  std::size_t x;
  std::size_t y;
  std::size_t z;
};
struct PitchedPointer {
  void* pointer;
  std::size_t pitch;
  std::size_t width;
  std::size_t height;
};
struct ChannelFormat {
  int bits[4];
  int kind;
};
struct ResourceDescription {
  enum Kind : int { kArray, kMipmappedArray, kLinear, kPitch2D } kind;
  void* memory;  // Or the Array.
  ChannelFormat format;
  std::size_t width;  // In bytes for kLinear.
  std::size_t height;
  std::size_t pitch;
};
struct TextureDescription {
  int edges[3];
  int filters;
  int normalises_values;
  int is_srgb;
  float border[4];
  int normalises_places;
  unsigned max_anisotropy;
  int filters_levels;
  float levels[3];
  int disables_trilinear_shortcuts;
  int has_seamless_cube;
};
struct Array;
struct Copy3DParameters {
  struct Side {
    Array* array;
    Triple position;
    PitchedPointer memory;
  };
  Side from;
  Side to;
  Triple extent;
  CopyKind kind;
};
struct Copy3DPeerParameters {
  Copy3DParameters::Side from;
  int from_device;
  Copy3DParameters::Side to;
  int to_device;
  Triple extent;
};
struct MemoryLocation {
  enum Type : int { kDevice = 1, kHost, kHostNuma, kHostNumaCurrent } type;
  int id;
};
struct FillParameters {
  void* pointer;
  std::size_t pitch;
  unsigned value;
  unsigned element_size;
  std::size_t width;  // In elements.
  std::size_t height;
};
struct KernelParameters {
  const void* function;
  Dim3 grid;
  Dim3 block;
  unsigned shared;
  void** arguments;
  void** extra;
};
struct HostParameters {
  void (*function)(void*);
  void* data;
};

struct Stream;
struct Event;
struct Graph;
struct GraphExecutable;
struct GraphNode;

inline constexpr int kDriverVersion = 13020;

}  // namespace gputlm::cuda
