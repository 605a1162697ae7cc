#pragma once

#include <locale>
#include <sstream>

#include "loomtile/core/config.hpp"

namespace loomtile::inline LOOMTILE_ISA::detail {

/// A stream that writes numbers the same way whatever the program's locale is.
inline std::ostringstream plain_stream() {
  std::ostringstream text;
  text.imbue(std::locale::classic());
  return text;
}

}  // namespace loomtile::inline LOOMTILE_ISA::detail
