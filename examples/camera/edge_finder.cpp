#include "edge_finder.hpp"

#include <array>
#include <loomtile/loomtile.hpp>

namespace camera {

namespace lt = loomtile;

constexpr auto pixels = lt::input<"pixels", lt::u8, 1, lt::dyn, lt::dyn, 3>;
constexpr auto sobel = lt::param<"sobel", float, 4, 3, 3, 3>;
constexpr auto gains = lt::param<"gains", float, 1, 4, 1, 1>;
constexpr auto strength = pixels | lt::from_nhwc() | lt::cast<float>() |
                          lt::conv2d(sobel, lt::padding<1>) | lt::relu() |
                          lt::max_pool2d(lt::window<2>) | lt::conv2d(gains) | lt::cast<lt::u8>();

/// The slope of the brightness: rightwards, leftwards, downwards and upwards.
static std::array<float, 4 * 3 * 3 * 3> sobel_filters() {
  std::array<float, 4 * 3 * 3 * 3> weights{};
  for (int place = 0; float& weight : weights) {
    const int filter = place / 27;
    const int along = filter < 2 ? place % 3 : place / 3 % 3;
    const int across = filter < 2 ? place / 3 % 3 : place % 3;
    weight = static_cast<float>((along - 1) * (across == 1 ? 2 : 1) * (filter % 2 == 0 ? 1 : -1));
    ++place;
  }
  return weights;
}

struct edge_finder::state {
  auto team() const { return lt::threads(pool.size(), pool); }

  thread_pool& pool;
  lt::pipeline<strength, lt::target::cpu> net{sobel = sobel_filters(),
                                              gains = {0.0625F, 0.0625F, 0.0625F, 0.0625F}};
};

edge_finder::edge_finder(int max_width, int max_height, thread_pool& pool)
    : state_(new state{pool}) {
  state_->net.reserve(state_->team(), pixels = lt::extents{1, max_height, max_width, 3});
}

edge_finder::~edge_finder() = default;

void edge_finder::find(const colour_image& frame, const grey_image& edges) {
  state_->net.run(state_->team(),
                  pixels = lt::view(frame.pixels, {1, frame.height, frame.width, 3},
                                    lt::strides{0, frame.pitch, 3, 1}),
                  strength = lt::view(edges.pixels, {1, 1, edges.height, edges.width},
                                      lt::strides{0, 0, edges.pitch, 1}));
}

}  // namespace camera
