// A bounding volume hierarchy as it lies in memory, and one ray's walk through it. The RT core and
// the software traversal of gputlm_rays.h are both this code, so nvcc compiles it too.
#pragma once

#include <cmath>
#include <cstdint>

#ifdef __CUDACC__
#define GPUTLM_ANYWHERE __host__ __device__ __forceinline__
#else
#define GPUTLM_ANYWHERE inline
#endif

namespace gputlm::rays {

/// The points origin + t * direction, for t from `near`, or 0 if that is more, to `far`.
struct alignas(16) Ray {
  float origin[3];
  float near;
  float direction[3];
  float far;
};

inline constexpr std::uint32_t kNothing = ~std::uint32_t{0};

struct alignas(16) Hit {
  float t;
  float u;  // The weights of the triangle's second and third corners.
  float v;
  std::uint32_t triangle;  // Its id, or kNothing.
};

/// Where a node or a run of triangles is: its offset from the root, which is a multiple of 16, plus
/// kTriangles for a run. Each lies after its parent.
using Link = std::uint32_t;
inline constexpr Link kTriangles = 1;
inline constexpr Link kNoChild = 0;
inline constexpr int kChildren = 4;
inline constexpr int kMaxDepth = 32;

struct alignas(16) Node {
  float low[3][kChildren];
  float high[3][kChildren];
  Link children[kChildren];
};

struct alignas(16) Triangle {
  float corner[3];
  std::uint32_t id;
  float to_second[3];
  std::uint32_t is_last;  // Of its run.
  float to_third[3];
  std::uint32_t unused;
};

/// A kernel writes these at the start of the RT core's window, each thread to its own. Its load at
/// kHitOffset then traces the ray, and returns the Hit.
struct alignas(16) Query {
  Ray ray;
  std::uint64_t root;
  std::uint32_t takes_any_hit;
  std::uint32_t unused;
};
inline constexpr std::uint32_t kHitOffset = 64;
/// The cudaDeviceAttr whose value is the upper half of that window's generic address, or zero.
inline constexpr int kWindowAttribute = 0x10000;

/// Depth first, and the nearest child first. Every multiply-add is spelled out, so that no compiler
/// can round differently.
class Walk {
 public:
  struct Pending {
    float t;
    Link link;
  };
  static constexpr int kStackEntries = (kChildren - 1) * kMaxDepth;

  Walk() = default;
  /// The stack is apart, so that a GPU can keep the rest in registers.
  GPUTLM_ANYWHERE Walk(const Ray& ray, bool takes_any_hit, Pending* stack)
      : ray_(ray), hit_{ray.far, 0, 0, kNothing}, stack_(stack), takes_any_hit_(takes_any_hit) {
    constexpr float kLeast = 1e-18F;  // A product of zero and infinity would miss every box.
    ray_.near = fmaxf(ray.near, 0);
    for (int axis = 0; axis < 3; ++axis)
      inverse_[axis] = 1 / (fabsf(ray.direction[axis]) < kLeast ? kLeast : ray.direction[axis]);
  }

  GPUTLM_ANYWHERE bool finished() const { return next_ >= kBroken; }
  /// It met a link that leads backwards, or a tree deeper than kMaxDepth.
  GPUTLM_ANYWHERE bool is_broken() const { return next_ == kBroken; }
  GPUTLM_ANYWHERE bool wants_triangle() const { return (next_ & kTriangles) != 0; }
  GPUTLM_ANYWHERE std::uint32_t offset() const { return next_ & ~Link{15}; }
  GPUTLM_ANYWHERE const Hit& hit() const { return hit_; }

  GPUTLM_ANYWHERE void visit(const Node& node) {
    Pending found[kChildren];
    for (int child = 0; child < kChildren; ++child)
      found[child] = {entry_into(node, child), node.children[child]};
    order(found[0], found[1]);
    order(found[2], found[3]);
    order(found[0], found[2]);
    order(found[1], found[3]);
    order(found[1], found[2]);
    if (found[0].t == INFINITY) return resume();
    bool is_sound = depth_ + kChildren - 1 <= kStackEntries && found[0].link > next_;
    for (int child = kChildren - 1; child > 0; --child) {
      if (!is_sound || found[child].t == INFINITY) continue;
      is_sound = found[child].link > next_;
      stack_[depth_++] = found[child];
    }
    next_ = is_sound ? found[0].link : kBroken;
  }

  /// Moeller and Trumbore's test, of both faces.
  GPUTLM_ANYWHERE void visit(const Triangle& triangle) {
    float from_corner[3];
    for (int axis = 0; axis < 3; ++axis)
      from_corner[axis] = ray_.origin[axis] - triangle.corner[axis];
    float p[3];
    float q[3];
    cross(ray_.direction, triangle.to_third, p);
    cross(from_corner, triangle.to_second, q);
    const float determinant = dot(triangle.to_second, p);
    const float u = dot(from_corner, p);
    const float v = dot(ray_.direction, q);
    const bool is_inside = determinant > 0 ? u >= 0 && v >= 0 && u + v <= determinant
                                           : u <= 0 && v <= 0 && u + v >= determinant;
    if (is_inside && determinant != 0) {
      const float scale = 1 / determinant;
      const float t = dot(triangle.to_third, q) * scale;
      if (t >= ray_.near && t <= hit_.t) hit_ = {t, u * scale, v * scale, triangle.id};
    }
    if (takes_any_hit_ && hit_.triangle != kNothing) {
      next_ = kFinished;
    } else if (triangle.is_last == 0) {
      next_ += sizeof(Triangle);
    } else {
      resume();
    }
  }

 private:
  static constexpr Link kFinished = ~Link{0};
  static constexpr Link kBroken = kFinished - 1;

#ifdef __CUDA_ARCH__
  GPUTLM_ANYWHERE static float lesser(float a, float b) { return fminf(a, b); }
  GPUTLM_ANYWHERE static float greater(float a, float b) { return fmaxf(a, b); }
#else  // There those are calls.
  GPUTLM_ANYWHERE static float lesser(float a, float b) { return b < a ? b : a; }
  GPUTLM_ANYWHERE static float greater(float a, float b) { return b > a ? b : a; }
#endif
  GPUTLM_ANYWHERE static float dot(const float* a, const float* b) {
    return fmaf(a[0], b[0], fmaf(a[1], b[1], a[2] * b[2]));
  }
  GPUTLM_ANYWHERE static void cross(const float* a, const float* b, float* product) {
    product[0] = fmaf(a[1], b[2], -(a[2] * b[1]));
    product[1] = fmaf(a[2], b[0], -(a[0] * b[2]));
    product[2] = fmaf(a[0], b[1], -(a[1] * b[0]));
  }
  GPUTLM_ANYWHERE static void order(Pending& first, Pending& second) {
    const Pending a = first;
    const Pending b = second;
    first = b.t < a.t ? b : a;
    second = b.t < a.t ? a : b;
  }

  /// Infinity if the ray misses the child's box.
  GPUTLM_ANYWHERE float entry_into(const Node& node, int child) const {
    constexpr float kRoundingSlack = 1 + 0x1p-21F;
    float enters = ray_.near;
    float leaves = hit_.t;
    for (int axis = 0; axis < 3; ++axis) {
      const float at_low = (node.low[axis][child] - ray_.origin[axis]) * inverse_[axis];
      const float at_high = (node.high[axis][child] - ray_.origin[axis]) * inverse_[axis];
      enters = greater(enters, lesser(at_low, at_high));
      leaves = lesser(leaves, greater(at_low, at_high));
    }
    return node.children[child] != kNoChild && enters <= leaves * kRoundingSlack ? enters
                                                                                 : INFINITY;
  }

  GPUTLM_ANYWHERE void resume() {
    for (next_ = kFinished; depth_ > 0 && next_ == kFinished;) {
      const Pending pending = stack_[--depth_];
      if (pending.t <= hit_.t) next_ = pending.link;
    }
  }

  Ray ray_{};
  Hit hit_{};
  float inverse_[3]{};
  Pending* stack_ = nullptr;
  int depth_ = 0;
  Link next_ = 0;
  bool takes_any_hit_ = false;
};

}  // namespace gputlm::rays
