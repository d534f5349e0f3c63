// What concerns more than one device: peer access, and finding a device on the bus.
#include "platforms/runtime/cuda/peer_api.h"

#include <fmt/core.h>

#include <cstdio>

#include "platforms/config/topology.h"
#include "platforms/runtime/cuda/runtime.h"

namespace gputlm::cuda {

/// PCIe reaches every GPU, so any two can be peers.
GPUTLM_CUDA_API Status cudaDeviceCanAccessPeer(int* can, int device, int peer) {
  return host_call([&](Runtime& runtime) {
    write_result(can, runtime.get_devices().get_gpu(device) != runtime.get_devices().get_gpu(peer));
  });
}

GPUTLM_CUDA_API Status cudaDeviceEnablePeerAccess(int peer, unsigned flags) {
  return device_call([&](Runtime& runtime) {
    require(runtime.get_devices().get_gpu(peer) != get_current_gpu(), Status::kInvalidDevice);
    require(flags == 0);
    require(runtime.get_driver().memory.set_peer_access(get_current_gpu(),
                                                        runtime.get_devices().get_gpu(peer), true),
            Status::kPeerAccessAlreadyEnabled);
  });
}

GPUTLM_CUDA_API Status cudaDeviceDisablePeerAccess(int peer) {
  return device_call([&](Runtime& runtime) {
    require(runtime.get_driver().memory.set_peer_access(get_current_gpu(),
                                                        runtime.get_devices().get_gpu(peer), false),
            Status::kPeerAccessNotEnabled);
  });
}

GPUTLM_CUDA_API Status cudaDeviceGetP2PAttribute(int* value, int attribute, int device, int peer) {
  enum { kPerformanceRank = 1, kAccess, kNativeAtomics, kArrayAccess, kOnlyPartialAtomics };
  return host_call([&](Runtime& runtime) {
    require(runtime.get_devices().get_gpu(device) != runtime.get_devices().get_gpu(peer),
            Status::kInvalidDevice);
    require(attribute >= kPerformanceRank && attribute <= kOnlyPartialAtomics);
    const bool has_nvlink =
        runtime.get_topology().nvlinks_between(runtime.get_devices().get_gpu(device),
                                               runtime.get_devices().get_gpu(peer)) != 0;
    // A lower rank is better.
    write_result(value, attribute == kAccess ||
                            attribute == (has_nvlink ? kNativeAtomics : kPerformanceRank));
  });
}

GPUTLM_CUDA_API Status cudaDeviceGetPCIBusId(char* text, int size, int device) {
  return host_call([&](Runtime& runtime) {
    const std::string id =
        fmt::format("0000:{:02X}:00.0", get_pci_bus(runtime.get_devices().get_gpu(device)));
    require(text != nullptr && size > 0);
    text[id.copy(text, size - 1)] = '\0';
    require(id.size() < static_cast<std::size_t>(size));
  });
}

/// The domain and the function may be left out.
GPUTLM_CUDA_API Status cudaDeviceGetByPCIBusId(int* device, const char* text) {
  return host_call([&](Runtime& runtime) {
    unsigned fields[3] = {};
    const int
        count =  // NOLINTNEXTLINE(bugprone-unchecked-string-to-number-conversion): 8 digits fit.
        text != nullptr ? std::sscanf(text, "%8x:%8x:%8x", fields, fields + 1, fields + 2) : 0;
    require(count >= 2);
    require(fields[count - 1] == 0 && (count == 2 || fields[0] == 0), Status::kInvalidDevice);
    write_result(device, runtime.get_devices().get_ordinal(fields[count - 2] - get_pci_bus(0)));
  });
}

}  // namespace gputlm::cuda
