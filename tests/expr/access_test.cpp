// Access maps and the bounds that follow from them, against counting element by element.
#include <doctest/doctest.h>

#include <algorithm>
#include <cstdint>
#include <loomtile/loomtile.hpp>
#include <random>
#include <vector>

namespace expr_test::access_test {
namespace {

namespace lt = loomtile;
using lt::index_t;
using lt::detail::access_map;
using lt::detail::border_kind;
using lt::detail::interval;
using lt::detail::position;

/// The factors, dealt out in order to up to six axes. Some axes get none.
lt::extents grouped(const std::vector<index_t>& factors, std::mt19937& random) {
  lt::extents shape{1};
  for (const index_t factor : factors) {
    while (shape.rank() < lt::max_rank && random() % 2 == 0) shape.push_back(1);
    shape[shape.rank() - 1] *= factor;
  }
  return shape;
}

index_t place_in_order(const lt::extents& shape, const position& at) {
  index_t place = 0;
  for (int axis = 0; axis < shape.rank(); ++axis) place = place * shape[axis] + at[axis];
  return place;
}

TEST_CASE("a reshape's terms lead to the element at the same place in order") {
  std::mt19937 random(1);
  for (int trial = 0; trial < 2000; ++trial) {
    std::vector<index_t> factors(random() % 5);
    for (index_t& factor : factors) factor = 2 + static_cast<index_t>(random() % 2);
    const lt::extents from = grouped(factors, random);
    const bool is_shuffled = trial % 2 == 1;
    if (is_shuffled) std::ranges::shuffle(factors, random);
    access_map map(from, grouped(factors, random));
    lt::detail::match_reshaped_axes(map, 0);
    INFO(lt::detail::join({from, " to ", map.result}));

    const auto is_unmatched = [](const auto& term) {
      return term.kind == lt::detail::term_kind::any;
    };
    if (std::ranges::any_of(map, is_unmatched)) {
      REQUIRE(is_shuffled);
      continue;
    }
    bool agrees = true;
    lt::detail::for_each_position(map.result, [&](const position& at) {
      position source;
      for (const auto& term : map) source[term.axis] += term.at(at[term.result_axis]);
      for (int axis = 0; axis < from.rank(); ++axis) agrees = agrees && source[axis] < from[axis];
      agrees = agrees && place_in_order(from, source) == place_in_order(map.result, at);
    });
    REQUIRE(agrees);
  }
}

/// What a border reads for an index, or -1.
index_t bounced(border_kind border, index_t index, index_t extent) {
  if (border == border_kind::constant) return index >= 0 && index < extent ? index : -1;
  if (border == border_kind::edge || extent == 1) return std::clamp<index_t>(index, 0, extent - 1);
  while (index < 0 || index >= extent) index = index < 0 ? -index : 2 * (extent - 1) - index;
  return index;
}

TEST_CASE("a band's inputs hold all that it reads, and never move back") {
  std::mt19937 random(2);
  const auto up_to = [&](unsigned most) { return static_cast<int>(random() % (most + 1)); };
  for (int trial = 0; trial < 3000; ++trial) {
    const lt::detail::window_spec window{
        .rows = {1 + up_to(3), 1 + up_to(2), 1 + up_to(2), up_to(9), up_to(9)}, .columns = {}};
    const lt::detail::placed_slide rows = window.over_rows(1 + up_to(12));
    access_map map({rows.extent}, {rows.count});
    map.slide_along(0, rows);
    map.border = static_cast<border_kind>(up_to(2));
    const lt::detail::axis_reach reach(map, 0);
    const index_t height = 1 + up_to(3);

    bool holds = reach.is_local();
    interval before;
    for (index_t first = 0; first + height <= rows.count; ++first) {
      const interval inputs = reach.inputs_for({first, first + height});
      holds = holds && inputs.begin >= before.begin && inputs.end >= before.end &&
              inputs.end <= rows.extent;
      before = inputs;
      for (index_t i = 0; i < height * rows.size; ++i) {
        const index_t read =
            bounced(map.border, rows.input_at(first + i / rows.size, i % rows.size), rows.extent);
        holds = holds && (read < 0 || (read >= inputs.begin && read < inputs.end));
      }
    }
    CAPTURE(trial);
    REQUIRE(holds);
  }
}

TEST_CASE("an access of several terms is local only if a band's inputs hold all that it reads") {
  std::mt19937 random(3);
  const auto below = [&](unsigned end) { return static_cast<int>(random() % end); };
  int local = 0;
  for (int trial = 0; trial < 3000; ++trial) {
    access_map map({1000, 1000}, {12, 12});
    for (int terms = 1 + below(3); terms > 0; --terms)
      map.add({below(2), below(2), 1 + below(4), 1 + below(3), index_t{3} * below(2)});
    const lt::detail::axis_reach reach(map, 0);
    if (!reach.is_local()) continue;
    ++local;
    bool holds = true;
    lt::detail::for_each_position(map.result, [&](const position& at) {
      position source;
      for (const auto& term : map) source[term.axis] += term.at(at[term.result_axis]);
      const interval inputs = reach.inputs_for({at[0], at[0] + 1});
      holds = holds && source[reach.axis] >= inputs.begin && source[reach.axis] < inputs.end;
    });
    CAPTURE(trial);
    REQUIRE(holds);
  }
  CHECK(local > 300);
}

}  // namespace
}  // namespace expr_test::access_test
