// `loomtile::error` alone, for files that only catch it.
#pragma once

#include "loomtile/core/header_begin.inc"

#include "loomtile/core/error.hpp"

#include "loomtile/core/header_end.inc"
