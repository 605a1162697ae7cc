// Operator types that have only `at`, beside the loops that a user would write in their place.
#include "race.hpp"

namespace {

namespace lt = loomtile;
using lt::index_t;

constexpr index_t disparities = 16;

struct image_op : lt::custom_op {
  static constexpr int arity = 2;
  static constexpr lt::tensor_type shape(lt::message& /*why*/, const lt::tensor_type& left,
                                         const lt::tensor_type& /*right*/) {
    return {left.element, {disparities, left[1], left[2]}};
  }
};

/// What the plain loops read. Each operator has its own `row`, for one row of the result.
struct images {
  const float* left;
  const float* right;
  index_t channels, height, width;
};

struct cost_op : image_op {
  static constexpr std::string_view name = "cost volume";
  static float at(const lt::position& p, const auto& left, const auto& right) {
    return p[2] < p[0] ? 0 : std::abs(left(0, p[1], p[2]) - right(0, p[1], p[2] - p[0]));
  }
  static void row(float* out, const images& in, index_t d, index_t y) {
    const index_t start = y * in.width;
    std::fill_n(out, d, 0.0F);
    for (index_t x = d; x < in.width; ++x)
      out[x] = std::abs(in.left[start + x] - in.right[start + x - d]);
  }
};

struct correlation_op : image_op {
  static constexpr std::string_view name = "cost volume over channels";
  static float at(const lt::position& p, const auto& left, const auto& right) {
    if (p[2] < p[0]) return 0;
    float sum = 0;
    for (index_t c = 0; c < left.extent(0); ++c)
      sum += left(c, p[1], p[2]) * right(c, p[1], p[2] - p[0]);
    return sum;
  }
  static void row(float* out, const images& in, index_t d, index_t y) {
    std::fill_n(out, d, 0.0F);
    for (index_t x = d; x < in.width; ++x) {
      float sum = 0;
      for (index_t c = 0; c < in.channels; ++c) {
        const index_t place = (c * in.height + y) * in.width + x;
        sum += in.left[place] * in.right[place - d];
      }
      out[x] = sum;
    }
  }
};

struct shift_op : image_op {
  static constexpr std::string_view name = "shift";
  static float at(const lt::position& p, const auto& left, const auto& right) {
    return left[{{0, p[1], p[2]}}] - right(0, std::max<index_t>(p[1] - p[0], 0), p[2]);
  }
  static void row(float* out, const images& in, index_t d, index_t y) {
    const index_t above = std::max<index_t>(y - d, 0);
    for (index_t x = 0; x < in.width; ++x)
      out[x] = in.left[y * in.width + x] - in.right[above * in.width + x];
  }
};

struct ridge_op : image_op {
  static constexpr std::string_view name = "stencil with a branch";
  static float at(const lt::position& p, const auto& left, const auto& /*right*/) {
    const index_t y = p[1];
    const index_t x = p[2];
    if (x == 0 || x == left.extent(2) - 1) return 0;
    const float ridge = 2 * left(0, y, x) - left(0, y, x - 1) - left(0, y, x + 1);
    return ridge > 0 ? ridge : ridge / 4;
  }
  static void row(float* out, const images& in, index_t /*d*/, index_t y) {
    const float* line = in.left + y * in.width;
    out[0] = out[in.width - 1] = 0;
    for (index_t x = 1; x < in.width - 1; ++x) {
      const float ridge = 2 * line[x] - line[x - 1] - line[x + 1];
      out[x] = ridge > 0 ? ridge : ridge / 4;
    }
  }
};

template <class Op>
void heat(const cliffs::race& race) {
  constexpr auto left = lt::input<"left", float, lt::dyn, lt::dyn, lt::dyn>;
  constexpr auto right = lt::input<"right", float, lt::dyn, lt::dyn, lt::dyn>;
  const lt::extents shape{8, 120, 324};
  const auto loops = [a = cliffs::made_up(left, shape), b = cliffs::made_up(right, shape),
                      out = lt::tensor<float>({disparities, shape[1], shape[2]})]() mutable {
    const images in{a.data(), b.data(), a.extent(0), a.extent(1), a.extent(2)};
    for (index_t d = 0; d < disparities; ++d) {
      for (index_t y = 0; y < in.height; ++y) Op::row(&out(d, y, 0), in, d, y);
    }
  };
  race.heat({{"loops", loops},
             cliffs::sized(std::string(Op::name), {shape}, lt::function_for<Op>{}(left, right),
                           left, right)});
}

}  // namespace

int main(int argc, char** argv) {
  const cliffs::race race(argc, argv, 4);
  heat<cost_op>(race);
  heat<correlation_op>(race);
  heat<shift_op>(race);
  heat<ridge_op>(race);
}
