// The RT core's window of the generic address space, as ray_walk.h lays it out.
#pragma once

#include <array>

#include "modules/isa/graphics/ray_walk.h"
#include "modules/isa/memory/warp_access.h"

namespace gputlm::isa {

class Warp;

/// Performs a store to the window. Returns true for a load, which asks for hits. Throws a Fault.
bool use_ray_window(const WarpAccess& access, Warp& warp);

/// One lane's ray, from its load to its hit. It reads a node or a triangle at a time.
class Traversal {
 public:
  /// Where those are read to.
  struct Buffer {
    static constexpr Bytes kLaneBytes = kMaxResults * sizeof(Word);
    std::array<std::array<Word, sizeof(rays::Node) / kLaneBytes>, kMaxResults> rows;
  };

  Traversal() = default;
  Traversal(const Traversal&) = delete;
  Traversal& operator=(const Traversal&) = delete;

  void start(const rays::Query& query);
  bool finished() const { return walk_.finished(); }
  bool wants_triangle() const { return walk_.wants_triangle(); }
  Address address() const { return root_ + walk_.offset(); }
  /// Makes `access` the load of what it wants next.
  void prepare_load(const MicroOp& op, Buffer& buffer, WarpAccess& access) const;
  /// Throws a Fault if the hierarchy is malformed.
  void visit(const Buffer& buffer);
  /// `low` is the address words of the warp's load.
  void return_hit(const Destination& to, const Word* low, unsigned lane) const;

 private:
  rays::Walk walk_;
  Address root_ = 0;
  std::array<rays::Walk::Pending, rays::Walk::kStackEntries> stack_;
};

}  // namespace gputlm::isa
