// The reference target against Eigen, in doubles. The expected side works out its own geometry and
// takes whole slices of padded matrices, so it shares no code and no method with the library.
#include <doctest/doctest.h>

#include <Eigen/Core>
#include <limits>

#include "loomtile/loomtile.hpp"
#include "support/compare.hpp"
#include "support/random.hpp"

namespace reference_test::eigen_test {
namespace {

namespace lt = loomtile;

using Eigen::Index;
using lt::dyn;
using matrix = Eigen::Array<double, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;
using tensor = lt::tensor<float>;

/// The tensor's `index`-th run of `rows` by `columns` elements.
matrix matrix_of(const tensor& values, Index rows, Index columns, Index index = 0) {
  using stored = Eigen::Array<float, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;
  return stored::Map(values.data() + index * rows * columns, rows, columns).cast<double>();
}

void put(lt::tensor<double>& values, Index index, const matrix& part) {
  matrix::Map(values.data() + index * part.size(), part.rows(), part.cols()) = part;
}

/// A window along one axis. `overhang` is the cells that ceil_mode adds after the padding.
struct slide {
  Index size = 1, stride = 1, dilation = 1, before = 0, after = 0, overhang = 0;

  Index padded(Index extent) const { return before + extent + after + overhang; }
  Index count(Index extent) const {
    return (padded(extent) - (size - 1) * dilation - 1) / stride + 1;
  }
};

struct windows {
  slide rows, columns;

  /// Folds, over the cells of the window, the matrix of what that cell sees at each position.
  matrix fold(const matrix& image, double padding, double initial, auto step) const {
    matrix padded =
        matrix::Constant(rows.padded(image.rows()), columns.padded(image.cols()), initial);
    padded.topLeftCorner(padded.rows() - rows.overhang, padded.cols() - columns.overhang) = padding;
    padded.block(rows.before, columns.before, image.rows(), image.cols()) = image;
    matrix result =
        matrix::Constant(rows.count(image.rows()), columns.count(image.cols()), initial);
    for (Index i = 0; i < rows.size; ++i) {
      for (Index j = 0; j < columns.size; ++j) {
        const matrix seen =
            padded(Eigen::seqN(i * rows.dilation, result.rows(), rows.stride),
                   Eigen::seqN(j * columns.dilation, result.cols(), columns.stride));
        step(result, seen, i, j);
      }
    }
    return result;
  }

  /// `plane(item, channel)` gives each plane of the result.
  lt::tensor<double> result_over(const tensor& x, Index channels, auto plane) const {
    lt::tensor<double> y(
        {x.extent(0), channels, rows.count(x.extent(2)), columns.count(x.extent(3))});
    for (Index i = 0; i < x.extent(0) * channels; ++i) put(y, i, plane(i / channels, i % channels));
    return y;
  }
};

matrix plane_of(const tensor& x, Index item, Index channel) {
  return matrix_of(x, x.extent(2), x.extent(3), item * x.extent(1) + channel);
}

lt::tensor<double> convolve(const tensor& x, const tensor& w, const windows& over) {
  const Index filters_per_group = w.extent(0) / (x.extent(1) / w.extent(1));
  return over.result_over(x, w.extent(0), [&](Index item, Index filter) {
    matrix total = matrix::Zero(over.rows.count(x.extent(2)), over.columns.count(x.extent(3)));
    for (Index c = 0; c < w.extent(1); ++c) {
      const matrix taps = plane_of(w, filter, c);
      total += over.fold(
          plane_of(x, item, filter / filters_per_group * w.extent(1) + c), 0, 0,
          [&](matrix& sum, const matrix& seen, Index i, Index j) { sum += seen * taps(i, j); });
    }
    return total;
  });
}

lt::tensor<double> max_pool(const tensor& x, const windows& over) {
  constexpr double lowest = -std::numeric_limits<double>::infinity();
  return over.result_over(x, x.extent(1), [&](Index item, Index channel) {
    return over.fold(plane_of(x, item, channel), lowest, lowest,
                     [](matrix& best, const matrix& seen, Index, Index) { best = best.max(seen); });
  });
}

lt::tensor<double> average_pool(const tensor& x, const windows& over, bool counts_padding) {
  const auto add = [](matrix& sum, const matrix& seen, Index, Index) { sum += seen; };
  const matrix counts =
      over.fold(matrix::Ones(x.extent(2), x.extent(3)), counts_padding ? 1 : 0, 0, add);
  return over.result_over(x, x.extent(1), [&](Index item, Index channel) -> matrix {
    return over.fold(plane_of(x, item, channel), 0, 0, add) / counts;
  });
}

/// The reference sums a product in doubles, so it is off by one rounding.
constexpr support::tolerance one_rounding{.absolute = 1e-14, .of_each = 6e-8};

constexpr auto x = lt::input<"x", float, dyn, 6, dyn, dyn>;

/// Two images of 10 rows and 13 columns.
tensor images() { return support::random_tensor({2, 6, 10, 13}, 1); }

auto of_images(auto y) {
  return lt::compile(y, lt::target::reference, support::random_params{})(x = images());
}

template <int... Extents>
void check_convolution(const windows& over, auto... options) {
  const tensor w = support::random_params{}.read("w", {Extents...});
  support::check_close(of_images(x | lt::conv2d(lt::param<"w", float, Extents...>, options...)),
                       convolve(images(), w, over), one_rounding);
}

TEST_CASE("conv2d with stride, dilation and given padding") {
  check_convolution<5, 6, 3, 2>({{.size = 3}, {.size = 2}});
  check_convolution<2, 6, 11, 3>(
      {{.size = 11, .before = 2, .after = 2}, {.size = 3, .before = 4, .after = 4}},
      lt::padding<2, 4>);
  check_convolution<3, 6, 2, 3>({{.size = 2, .stride = 3, .dilation = 4, .before = 1, .after = 3},
                                 {.size = 3, .stride = 2, .dilation = 2, .before = 2, .after = 0}},
                                lt::stride<3, 2>, lt::dilation<4, 2>, lt::padding<1, 2, 3, 0>);
}

TEST_CASE("conv2d with SAME padding") {
  // Five windows of 3 need 11 rows, and seven that reach over 4 need 16 columns.
  check_convolution<2, 6, 3, 2>({{.size = 3, .stride = 2, .after = 1},
                                 {.size = 2, .stride = 2, .dilation = 3, .before = 1, .after = 2}},
                                lt::stride<2>, lt::dilation<1, 3>, lt::same_upper);
  check_convolution<2, 6, 3, 2>({{.size = 3, .stride = 2, .before = 1},
                                 {.size = 2, .stride = 2, .dilation = 3, .before = 2, .after = 1}},
                                lt::stride<2>, lt::dilation<1, 3>, lt::same_lower);
  // A stride over the window leaves cells over, and needs no padding.
  check_convolution<2, 6, 1, 1>({{.stride = 5}, {.stride = 5}}, lt::stride<5>, lt::same_lower);
}

TEST_CASE("conv2d with groups") {
  constexpr slide padded{.size = 3, .before = 1, .after = 1};
  check_convolution<4, 3, 3, 3>({padded, padded}, lt::groups<2>, lt::padding<1>);
  check_convolution<12, 1, 3, 3>({padded, padded}, lt::groups<6>, lt::padding<1>);
}

TEST_CASE("pools whose stride is their window") {
  constexpr windows over{{.size = 3, .stride = 3}, {.size = 2, .stride = 2}};
  support::check_close(of_images(x | lt::max_pool2d(lt::window<3, 2>)), max_pool(images(), over),
                       support::exact);
  support::check_close(of_images(x | lt::avg_pool2d(lt::window<3, 2>)),
                       average_pool(images(), over, false));
}

TEST_CASE("pools with padding, dilation and ceil_mode") {
  constexpr windows over{
      {.size = 3, .stride = 2, .before = 1, .after = 1, .overhang = 1},
      {.size = 3, .stride = 3, .dilation = 2, .before = 2, .after = 0, .overhang = 2}};
  const auto pooled = [](auto pool, auto... options) {
    return of_images(x | pool(lt::window<3>, lt::stride<2, 3>, lt::dilation<1, 2>,
                              lt::padding<1, 2, 1, 0>, lt::ceil_mode, options...));
  };
  support::check_close(pooled(lt::max_pool2d), max_pool(images(), over), support::exact);
  support::check_close(pooled(lt::avg_pool2d), average_pool(images(), over, false));
  support::check_close(pooled(lt::avg_pool2d, lt::count_padding),
                       average_pool(images(), over, true));
}

TEST_CASE("global_avg_pool") {
  lt::tensor<double> expected({2, 6, 1, 1});
  put(expected, 0, matrix_of(images(), 2 * 6, 10 * 13).rowwise().mean());
  support::check_close(of_images(x | lt::global_avg_pool()), expected, one_rounding);
}

TEST_CASE("linear multiplies the last axis by the transposed weights") {
  const matrix w = matrix_of(support::random_params{}.read("w", {7, 13}), 7, 13);
  lt::tensor<double> expected({2, 6, 10, 7});
  put(expected, 0,
      matrix_of(images(), 2 * 6 * 10, 13).matrix().lazyProduct(w.matrix().transpose()));
  support::check_close(of_images(x | lt::linear(lt::param<"w", float, 7, 13>)), expected,
                       one_rounding);
}

TEST_CASE("arithmetic broadcasts from the last axis, and bias_add along the channels") {
  constexpr auto row = lt::param<"row", float, 13>;
  constexpr auto column = lt::param<"column", float, 10, 1>;
  constexpr auto y = ((x * row - column) / (column + lt::lit<3.0F>)) |
                     lt::bias_add(lt::param<"b", float, 6>) | lt::relu();

  const support::random_params params;
  const matrix rows = matrix_of(params.read("row", {13}), 1, 13).replicate(10, 1);
  const matrix columns = matrix_of(params.read("column", {10, 1}), 10, 1).replicate(1, 13);
  const matrix b = matrix_of(params.read("b", {6}), 1, 6);
  const lt::tensor<double> expected =
      windows{}.result_over(images(), 6, [&](Index item, Index channel) -> matrix {
        const matrix plane = plane_of(images(), item, channel);
        return ((plane * rows - columns) / (columns + 3) + b(0, channel)).max(0);
      });
  support::check_close(of_images(y), expected);
}

TEST_CASE("argmax over the channels") {
  lt::tensor<lt::i64> expected({2, 10, 13});
  for (Index item = 0; item < 2; ++item) {
    const matrix channels = matrix_of(images(), 6, 10 * 13, item);
    for (Index pixel = 0; pixel < channels.cols(); ++pixel)
      channels.col(pixel).maxCoeff(&expected[item * channels.cols() + pixel]);
  }
  support::check_close(of_images(x | lt::argmax(lt::axis<1>, lt::keep_dims<false>)), expected,
                       support::exact);
}

TEST_CASE("to_nhwc transposes channels and pixels, and from_nhwc undoes it") {
  lt::tensor<double> expected({2, 10, 13, 6});
  for (Index item = 0; item < 2; ++item)
    put(expected, item, matrix_of(images(), 6, 10 * 13, item).transpose());
  support::check_close(of_images(x | lt::to_nhwc()), expected, support::exact);
  support::check_close(of_images(x | lt::to_nhwc() | lt::from_nhwc()), images(), support::exact);
}

}  // namespace
}  // namespace reference_test::eigen_test
