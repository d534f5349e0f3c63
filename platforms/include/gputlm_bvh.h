// Builds the hierarchy that gputlm_rays.h walks, with Embree 3 or 4, which the program must link.
#pragma once

#if __has_include(<embree4/rtcore.h>)
#include <embree4/rtcore.h>
#else
#include <embree3/rtcore.h>
#endif

#include <algorithm>
#include <array>
#include <cstring>
#include <limits>
#include <memory>
#include <stdexcept>
#include <string>
#include <vector>

#include "modules/isa/graphics/ray_walk.h"

namespace gputlm::rays {

using Corners = std::array<std::array<float, 3>, 3>;

namespace detail {

inline constexpr unsigned kMostInRun = 4;

/// A node or a run of triangles, in the builder's memory.
struct Branch {
  unsigned child_count;
  unsigned triangle_count;
  const Branch* children[kChildren];
  RTCBounds boxes[kChildren];
  unsigned triangles[kMostInRun];
};

inline Branch* new_branch(RTCThreadLocalAllocator allocator) {
  return new (rtcThreadLocalAlloc(allocator, sizeof(Branch), alignof(Branch))) Branch{};
}

inline RTCBuildArguments arguments_for(RTCBVH bvh, std::vector<RTCBuildPrimitive>& boxes) {
  RTCBuildArguments arguments = rtcDefaultBuildArguments();
  arguments.bvh = bvh;
  arguments.maxBranchingFactor = kChildren;
  arguments.maxDepth = kMaxDepth - 1;
  arguments.maxLeafSize = kMostInRun;
  arguments.primitives = boxes.data();
  arguments.primitiveCount = arguments.primitiveArrayCapacity = boxes.size();
  arguments.createNode = [](RTCThreadLocalAllocator allocator, unsigned, void*) -> void* {
    return new_branch(allocator);
  };
  arguments.setNodeChildren = [](void* node, void** children, unsigned count, void*) {
    auto& branch = *static_cast<Branch*>(node);
    for (branch.child_count = 0; branch.child_count < count; ++branch.child_count)
      branch.children[branch.child_count] = static_cast<Branch*>(children[branch.child_count]);
  };
  arguments.setNodeBounds = [](void* node, const RTCBounds** bounds, unsigned count, void*) {
    for (unsigned i = 0; i < count; ++i) static_cast<Branch*>(node)->boxes[i] = *bounds[i];
  };
  arguments.createLeaf = [](RTCThreadLocalAllocator allocator, const RTCBuildPrimitive* run,
                            std::size_t count, void*) -> void* {
    Branch* const leaf = new_branch(allocator);
    for (; leaf->triangle_count < count; ++run)
      leaf->triangles[leaf->triangle_count++] = run->primID;
    return leaf;
  };
  return arguments;
}

/// Appends a branch and all below it. A node has a cache line to itself.
inline Link lay_out(const Branch& branch, const std::vector<Corners>& triangles,
                    std::vector<unsigned char>& bytes) {
  constexpr std::size_t kLineBytes = 128;
  const bool is_run = branch.triangle_count != 0;
  const std::size_t offset =
      is_run ? bytes.size() : (bytes.size() + kLineBytes - 1) / kLineBytes * kLineBytes;
  if (offset > std::numeric_limits<Link>::max() - 4 * kLineBytes)
    throw std::length_error("a BVH must be smaller than 4 GiB");
  bytes.resize(offset + (is_run ? branch.triangle_count * sizeof(Triangle) : sizeof(Node)));
  for (unsigned i = 0; i < branch.triangle_count; ++i) {
    const Corners& corners = triangles[branch.triangles[i]];
    Triangle triangle{{}, branch.triangles[i], {}, i + 1 == branch.triangle_count, {}, 0};
    for (int axis = 0; axis < 3; ++axis) {
      triangle.corner[axis] = corners[0][axis];
      triangle.to_second[axis] = corners[1][axis] - corners[0][axis];
      triangle.to_third[axis] = corners[2][axis] - corners[0][axis];
    }
    std::memcpy(&bytes[offset + i * sizeof(Triangle)], &triangle, sizeof(Triangle));
  }
  if (is_run) return offset + kTriangles;
  Node node{};
  for (unsigned child = 0; child < branch.child_count; ++child) {
    const RTCBounds& box = branch.boxes[child];
    const float low[] = {box.lower_x, box.lower_y, box.lower_z};
    const float high[] = {box.upper_x, box.upper_y, box.upper_z};
    for (int axis = 0; axis < 3; ++axis) {
      node.low[axis][child] = low[axis];
      node.high[axis][child] = high[axis];
    }
    node.children[child] = lay_out(*branch.children[child], triangles, bytes);
  }
  std::memcpy(&bytes[offset], &node, sizeof(Node));
  return offset;
}

}  // namespace detail

/// The bytes to copy to the device. A hit names a triangle by its position in `triangles`.
/// Throws std::exception.
inline std::vector<unsigned char> build_bvh(const std::vector<Corners>& triangles) {
  std::vector<RTCBuildPrimitive> boxes;
  for (const auto& [a, b, c] : triangles) {
    float low[3];
    float high[3];
    for (int axis = 0; axis < 3; ++axis) {
      if (!std::isfinite(a[axis] + b[axis] + c[axis]))
        throw std::invalid_argument("triangle " + std::to_string(boxes.size()) + " is not finite");
      std::tie(low[axis], high[axis]) = std::minmax({a[axis], b[axis], c[axis]});
    }
    boxes.push_back({low[0], low[1], low[2], 0, high[0], high[1], high[2],
                     static_cast<unsigned>(boxes.size())});
  }
  // One thread and one instruction set, so that every host builds the same tree.
  const std::shared_ptr<RTCDeviceTy> device(rtcNewDevice("threads=1,max_isa=sse2"),
                                            rtcReleaseDevice);
  const std::shared_ptr<RTCBVHTy> bvh(rtcNewBVH(device.get()), rtcReleaseBVH);
  detail::Branch root{};
  if (!boxes.empty()) {
    const RTCBuildArguments arguments = detail::arguments_for(bvh.get(), boxes);
    const auto* const built = static_cast<const detail::Branch*>(rtcBuildBVH(&arguments));
    if (built == nullptr) throw std::runtime_error("Embree could not build a BVH");
    // A walk begins with a node.
    constexpr float kFar = std::numeric_limits<float>::max();
    root = built->triangle_count == 0
               ? *built
               : detail::Branch{1, 0, {built}, {{-kFar, -kFar, -kFar, 0, kFar, kFar, kFar, 0}}, {}};
  }
  std::vector<unsigned char> bytes;
  detail::lay_out(root, triangles, bytes);
  return bytes;
}

}  // namespace gputlm::rays
