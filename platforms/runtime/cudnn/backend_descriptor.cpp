#include "platforms/runtime/cudnn/backend_descriptor.h"

#include <algorithm>

namespace gputlm::cudnn {
namespace {

bool is_real(ElementType type) {
  return type == ElementType::kFloat || type == ElementType::kDouble;
}

void require_element_type(const AttributeSpecification& specification, ElementType type) {
  require_valid(type == specification.type || (is_real(type) && is_real(specification.type)),
                "attributeType is {} for CUDNN_ATTR_{}; expected {}", static_cast<int>(type),
                specification.name, static_cast<int>(specification.type));
}

/// Calls `function` with `array` as a pointer to the C type of `type`, which is not a descriptor.
template <typename Function>
void visit_array(ElementType type, void* array, Function function) {
  switch (type) {
    case ElementType::kFloat: return function(static_cast<float*>(array));
    case ElementType::kDouble: return function(static_cast<double*>(array));
    case ElementType::kBoolean: return function(static_cast<std::uint8_t*>(array));
    case ElementType::kHandle:
    case ElementType::kPointer:
    case ElementType::kInt64: return function(static_cast<std::int64_t*>(array));
    default: return function(static_cast<std::int32_t*>(array));
  }
}

BackendDescriptor& get_array_descriptor(const void* array, std::int64_t index) {
  return *require_pointer(static_cast<BackendDescriptor* const*>(array)[index],
                          "a descriptor in arrayOfElements");
}

}  // namespace

void BackendDescriptor::require_finalized(DescriptorType type, const std::string& name) const {
  require_valid(type_ == type, "{} is a {}; expected a {}", name, format_descriptor_type(type_),
                format_descriptor_type(type));
  require_valid(is_finalized, "{} has not been finalized", name);
}

void BackendDescriptor::set_attribute(Attribute attribute, ElementType type, std::int64_t count,
                                      const void* array) {
  using Access = AttributeSpecification::Access;
  const AttributeSpecification& specification = get_specification(type_, attribute);
  const char* const name = specification.name;
  if (is_finalized)
    throw FinalizationError(fmt::format("CUDNN_ATTR_{} is set after cudnnBackendFinalize", name));
  require_element_type(specification, type);
  require_valid(specification.access != Access::kReadOnly, "CUDNN_ATTR_{} is read-only", name);
  const int fixed_count = specification.access == Access::kEmptyList ? 0 : 1;
  const bool is_list = specification.access == Access::kList;
  require_valid(is_list ? count >= 0 : count == fixed_count,
                "elementCount is {} for CUDNN_ATTR_{}; expected {}", count, name,
                is_list ? "at least 0" : std::to_string(fixed_count));
  if (count > 0) require_pointer(array, "arrayOfElements");
  Elements elements;
  if (type == ElementType::kDescriptor) {
    for (std::int64_t index = 0; index < count; ++index) {
      const BackendDescriptor& descriptor = get_array_descriptor(array, index);
      require_valid(descriptor.is_finalized,
                    "the descriptor for CUDNN_ATTR_{} has not been finalized", name);
      elements.descriptors.push_back(std::make_shared<BackendDescriptor>(descriptor));
    }
  } else {
    visit_array(type, const_cast<void*>(array), [&](const auto* values) {
      if (is_real(type)) return elements.reals.assign(values, values + count);
      elements.integers.assign(values, values + count);
    });
  }
  if (specification.only_value) {
    require_supported(elements.integers[0] == *specification.only_value,
                      "CUDNN_ATTR_{} is {}; only {} is supported", name, elements.integers[0],
                      *specification.only_value);
  }
  assign(attribute, std::move(elements));
}

std::int64_t BackendDescriptor::get_attribute(Attribute attribute, ElementType type,
                                              std::int64_t capacity, void* array) const {
  const AttributeSpecification& specification = get_specification(type_, attribute);
  if (!is_finalized) {
    throw FinalizationError(
        fmt::format("CUDNN_ATTR_{} is read before cudnnBackendFinalize", specification.name));
  }
  require_element_type(specification, type);
  require_valid(capacity >= 0, "requestedElementCount is {}; expected at least 0", capacity);
  const auto entry = attributes_.find(attribute);
  if (entry == attributes_.end()) return 0;
  const auto& [integers, reals, descriptors] = entry->second;
  const std::int64_t available_count = integers.size() + reals.size() + descriptors.size();
  if (array == nullptr || capacity == 0) return available_count;
  const std::int64_t count = std::min(available_count, capacity);
  if (type != ElementType::kDescriptor) {
    visit_array(type, array, [&elements = entry->second, type, count](auto* values) {
      is_real(type) ? std::copy_n(elements.reals.begin(), count, values)
                    : std::copy_n(elements.integers.begin(), count, values);
    });
    return count;
  }
  for (std::int64_t index = 0; index < count; ++index) {
    BackendDescriptor& destination = get_array_descriptor(array, index);
    require_valid(destination.type_ == descriptors[index]->type_,
                  "element {} for CUDNN_ATTR_{} is a {}; expected a {}", index, specification.name,
                  format_descriptor_type(destination.type_),
                  format_descriptor_type(descriptors[index]->type_));
    destination = *descriptors[index];
  }
  return count;
}

const BackendDescriptor::Elements& BackendDescriptor::get_elements(Attribute attribute) const {
  const auto entry = attributes_.find(attribute);
  require_valid(entry != attributes_.end(), "CUDNN_ATTR_{} has not been set",
                get_specification(type_, attribute).name);
  return entry->second;
}

const Dimensions& BackendDescriptor::get_integers(Attribute attribute) const {
  return get_elements(attribute).integers;
}

std::int64_t BackendDescriptor::get_integer(Attribute attribute, std::int64_t default_value) const {
  return attributes_.count(attribute) != 0 ? get_integer(attribute) : default_value;
}

double BackendDescriptor::get_real(Attribute attribute, double default_value) const {
  return attributes_.count(attribute) != 0 ? get_elements(attribute).reals.at(0) : default_value;
}

const DescriptorList& BackendDescriptor::get_descriptors(Attribute attribute) const {
  return get_elements(attribute).descriptors;
}

const BackendDescriptor& BackendDescriptor::get_descriptor(Attribute attribute,
                                                           DescriptorType type) const {
  const BackendDescriptor& descriptor = *get_descriptors(attribute).at(0);
  descriptor.require_finalized(
      type, fmt::format("CUDNN_ATTR_{}", get_specification(type_, attribute).name));
  return descriptor;
}

}  // namespace gputlm::cudnn
