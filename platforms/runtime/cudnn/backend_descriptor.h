// What a cudnnBackendDescriptor_t points to: a typed set of attributes.
#pragma once

#include <map>
#include <memory>
#include <vector>

#include "platforms/runtime/cudnn/backend_attributes.h"
#include "platforms/runtime/cudnn/descriptors.h"

namespace gputlm::cudnn {

class BackendDescriptor;
struct ConvolutionGraph;
using DescriptorList = std::vector<std::shared_ptr<const BackendDescriptor>>;

/// An attribute holds a copy of each descriptor that it is given, so the caller may destroy those.
class BackendDescriptor {
 public:
  /// The attribute's type selects one of the lists. Pointers and enumerators are integers.
  struct Elements {
    Dimensions integers;
    std::vector<double> reals;
    DescriptorList descriptors;
  };

  explicit BackendDescriptor(DescriptorType type) : type_(type) {}

  DescriptorType get_type() const { return type_; }
  /// Throws unless the descriptor is finalized and has `type`. `name` says what it is used as.
  void require_finalized(DescriptorType type, const std::string& name) const;

  /// cudnnBackendSetAttribute and cudnnBackendGetAttribute. The latter returns the element count.
  void set_attribute(Attribute attribute, ElementType type, std::int64_t count, const void* array);
  std::int64_t get_attribute(Attribute attribute, ElementType type, std::int64_t capacity,
                             void* array) const;

  // Without a default, each of these throws LibraryError if `attribute` has not been set.
  const Dimensions& get_integers(Attribute attribute) const;
  std::int64_t get_integer(Attribute attribute) const { return get_integers(attribute).at(0); }
  std::int64_t get_integer(Attribute attribute, std::int64_t default_value) const;
  double get_real(Attribute attribute, double default_value) const;
  const DescriptorList& get_descriptors(Attribute attribute) const;
  const BackendDescriptor& get_descriptor(Attribute attribute, DescriptorType type) const;

  /// Sets any attribute with no check. Finalization uses it for the read-only ones.
  void assign(Attribute attribute, Elements elements) {
    attributes_[attribute] = std::move(elements);
  }

  bool is_finalized = false;
  /// What a finalized operation graph, engine, engine configuration or execution plan computes.
  std::shared_ptr<const ConvolutionGraph> graph;

 private:
  const Elements& get_elements(Attribute attribute) const;

  DescriptorType type_;
  std::map<Attribute, Elements> attributes_;
};

}  // namespace gputlm::cudnn
