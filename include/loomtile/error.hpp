// `loomtile::error` alone, for files that only catch it.
#pragma once

#include "loomtile/core/error.hpp"
