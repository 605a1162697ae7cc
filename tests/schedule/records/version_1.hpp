// A tuning record for `records::recorded`, in the form that `tune` writes. Its schedule is made up.
#pragma once

#include <loomtile/loomtile.hpp>

inline constexpr auto version_1_schedule =
    loomtile::tuning_record<1, 0x98bf7893e8977b50U, "sse2">(loomtile::at_id<0xe3a0a7270831f565U>(
        loomtile::algorithm::direct, loomtile::vectorize<loomtile::dim::c>,
        loomtile::tile<loomtile::dim::w, 3>, loomtile::materialize));
