// Tracing rays from a CUDA kernel: on the RT core where the GPU has one of ours, and otherwise,
// real cards included, in software. Both give the same hits. gputlm_bvh.h builds the hierarchy.
#pragma once

#include <cuda_runtime.h>

#include "modules/isa/graphics/ray_walk.h"

namespace gputlm::rays {

enum class Traversal { kBestAvailable, kSoftware };

/// Made on the host, for the current device, and passed to kernels by value.
class Scene {
 public:
  /// `bvh` is in device memory, and is not owned.
  explicit Scene(const void* bvh, Traversal traversal = Traversal::kBestAvailable)
      : root_(static_cast<const char*>(bvh)) {
    int device = 0;
    int window = 0;
    if (traversal == Traversal::kSoftware || cudaGetDevice(&device) != cudaSuccess) return;
    if (cudaDeviceGetAttribute(&window, static_cast<cudaDeviceAttr>(kWindowAttribute), device) !=
        cudaSuccess)
      cudaGetLastError();  // A real card does not know the attribute.
    if (window == 0) return;
    query_ = std::uint64_t{static_cast<std::uint32_t>(window)} << 32;
    hit_ = query_ + kHitOffset;
  }

  __host__ __device__ bool uses_rt_core() const { return query_ != 0; }

  __device__ __forceinline__ Hit closest_hit(const Ray& ray) const { return trace(ray, false); }
  /// The first that is found, which is enough for a shadow.
  __device__ __forceinline__ Hit any_hit(const Ray& ray) const { return trace(ray, true); }

 private:
  __device__ __forceinline__ Hit trace(const Ray& ray, bool takes_any_hit) const {
    return uses_rt_core() ? on_rt_core(ray, takes_any_hit) : in_software(ray, takes_any_hit);
  }

  __device__ __forceinline__ Hit on_rt_core(const Ray& ray, bool takes_any_hit) const {
    Hit hit;
    asm volatile(
        "st.v4.f32 [%4], {%6, %7, %8, %9};\n"
        "st.v4.f32 [%4 + 16], {%10, %11, %12, %13};\n"
        "st.v2.u64 [%4 + 32], {%14, %15};\n"
        "ld.v4.b32 {%0, %1, %2, %3}, [%5];"
        : "=f"(hit.t), "=f"(hit.u), "=f"(hit.v), "=r"(hit.triangle)
        : "l"(query_), "l"(hit_), "f"(ray.origin[0]), "f"(ray.origin[1]), "f"(ray.origin[2]),
          "f"(ray.near), "f"(ray.direction[0]), "f"(ray.direction[1]), "f"(ray.direction[2]),
          "f"(ray.far), "l"(root_), "l"(std::uint64_t{takes_any_hit}));
    return hit;
  }

  template <typename Item>
  __device__ __forceinline__ Item read(std::uint32_t offset) const {
    uint4 pieces[sizeof(Item) / sizeof(uint4)];
    for (unsigned i = 0; i < sizeof(Item) / sizeof(uint4); ++i)
      pieces[i] = __ldg(reinterpret_cast<const uint4*>(root_ + offset) + i);
    Item item;
    memcpy(&item, pieces, sizeof(Item));
    return item;
  }

  /// The lanes of a warp go through nodes together, and then through triangles together.
  __device__ __forceinline__ Hit in_software(const Ray& ray, bool takes_any_hit) const {
    Walk::Pending stack[Walk::kStackEntries];
    Walk walk(ray, takes_any_hit, stack);
    while (!walk.finished()) {
      while (!walk.finished() && !walk.wants_triangle()) walk.visit(read<Node>(walk.offset()));
      while (!walk.finished() && walk.wants_triangle()) walk.visit(read<Triangle>(walk.offset()));
    }
    if (walk.is_broken()) __trap();
    return walk.hit();
  }

  const char* root_;
  // Two addresses, so that the compiler cannot tell that it could move the load above the stores.
  std::uint64_t query_ = 0;
  std::uint64_t hit_ = 0;
};

}  // namespace gputlm::rays
