// Abbreviates demangled C++ names for tables.
#pragma once

#include <string>
#include <vector>

namespace gputlm {

/// A name of at most this many characters is not abbreviated, and a longer one comes close to it.
inline constexpr std::size_t kShortNameLength = 56;

/// Abbreviates each of `names`, which are demangled and have no parameter lists. The results are
/// all different, even where the names are equal.
///
/// A long name loses its namespaces, and the signatures around its lambdas. If it is still long,
/// its template arguments become a flat list of their most specific identifiers: the functor, the
/// element type, and whatever tells it from the other names.
std::vector<std::string> abbreviate_names(const std::vector<std::string>& names);

}  // namespace gputlm
