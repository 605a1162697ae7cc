#include "edge_finder.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <loomtile/loomtile.hpp>

#include "model/model.hpp"
#include "model/weights.hpp"

namespace camera {

namespace lt = loomtile;

// The imported model takes planar floats from 0 to 1, of one size.
constexpr lt::index_t model_height = lt::extent_v<2, decltype(model::image)>;
constexpr lt::index_t model_width = lt::extent_v<3, decltype(model::image)>;

constexpr auto pixels = lt::input<"pixels", lt::u8, 1, lt::dyn, lt::dyn, 3>;
constexpr auto fit = lt::letterbox<model_height, model_width>();
constexpr auto prepared = (pixels | lt::from_nhwc() | fit | lt::cast<float>()) / lt::lit<255>;
constexpr auto strength = lt::substitute(model::strength, model::image, prepared);

/// In the model's pixels, of which each cell of its result covers two by two.
static std::optional<std::array<float, 4>> around_edges(const lt::tensor<float>& cells) {
  const float threshold = std::ranges::max(cells) / 2;
  std::optional<std::array<float, 4>> found;
  for (int row = 0; row < cells.extent(2); ++row) {
    for (int column = 0; column < cells.extent(3); ++column) {
      if (cells(0, 0, row, column) <= threshold) continue;
      const auto x = static_cast<float>(2 * column + 1);
      const auto y = static_cast<float>(2 * row + 1);
      const auto [left, top, right, bottom] = found.value_or(std::array{x, y, x, y});
      found = {std::min(left, x), std::min(top, y), std::max(right, x), std::max(bottom, y)};
    }
  }
  return found;
}

struct edge_finder::state {
  auto team() const { return lt::threads(pool.size(), pool); }

  thread_pool& pool;
  lt::pipeline<strength, lt::target::cpu> net{model::embedded_weights()};
  lt::tensor<float> cells{{1, 1, model_height / 2, model_width / 2}};
};

edge_finder::edge_finder(int max_width, int max_height, thread_pool& pool)
    : state_(new state{pool}) {
  // A frame with the model's proportions fills the whole letterbox, and so needs the most room.
  const lt::index_t times = 1 + std::max(max_height / model_height, max_width / model_width);
  state_->net.reserve(state_->team(),
                      pixels = lt::extents{1, times * model_height, times * model_width, 3});
}

edge_finder::~edge_finder() = default;

std::optional<box> edge_finder::find(const image& frame) {
  state_->net.run(state_->team(),
                  pixels = lt::view(frame.pixels, {1, frame.height, frame.width, 3},
                                    lt::strides{0, frame.pitch, 3, 1}),
                  strength = state_->cells);
  const auto edges = around_edges(state_->cells);
  if (!edges) return std::nullopt;
  const auto [left, top, right, bottom] = lt::unletterbox(fit, *edges, frame.height, frame.width);
  const auto whole = [](float place) { return static_cast<int>(std::lround(place)); };
  return box{whole(left), whole(top), whole(right), whole(bottom)};
}

}  // namespace camera
