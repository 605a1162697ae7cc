#include <loomtile/eigen.hpp>

#include "interop/fixtures.hpp"

namespace interop_test::eigen_test {
namespace {

using lt::dyn;
using by_rows = Eigen::Matrix<float, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;
using by_columns = Eigen::MatrixXf;

/// Its element (r, c) is 100 r + c + 1.
template <class Matrix>
Matrix numbered(int rows, int columns) {
  return Matrix::NullaryExpr(rows, columns, [](Eigen::Index r, Eigen::Index c) {
    return static_cast<float>(100 * r + c + 1);
  });
}

bool same(const auto& a, const auto& b) {
  return a.rows() == b.rows() && a.cols() == b.cols() && a == b;
}

TEST_CASE_TEMPLATE("a matrix binds by rows and columns", Matrix, by_rows, by_columns) {
  const auto in = numbered<Matrix>(3, 5);
  CHECK(address_in(x<dyn, dyn> = in) == in.data());
  lt::tensor<float> out({3, 5});
  negate<dyn, dyn>(in, out);
  CHECK(out(2, 1) == -202);
  CHECK(same(lt::as_eigen(out), -in));

  by_columns written(3, 5);
  negate<dyn, dyn>(in, written);
  CHECK(same(written, -in));
  CHECK_THROWS_WITH_AS((negate<dyn, dyn>(in.transpose(), written)), doctest::Contains("[5, 3]"),
                       lt::error);
}

TEST_CASE_TEMPLATE("blocks, maps and transposes bind in place", Matrix, by_rows, by_columns) {
  const auto in = numbered<Matrix>(7, 9);
  Matrix out = Matrix::Zero(8, 8);
  negate<dyn, dyn>(in.block(1, 2, 3, 4).transpose(), out.block(2, 1, 4, 3));
  Matrix expected = Matrix::Zero(8, 8);
  expected.block(2, 1, 4, 3) = -in.block(1, 2, 3, 4).transpose();
  CHECK(same(out, expected));

  const Eigen::Map<const Matrix, 0, Eigen::Stride<14, 2>> sparse(in.data(), 3, 3);
  Eigen::Array33f small;
  negate<dyn, dyn>(sparse, small);
  CHECK(same(small.matrix(), -sparse));
  negate<dyn, dyn>(Eigen::Ref<const Matrix>(in.topLeftCorner(3, 3)), small.matrix());
  CHECK(same(small.matrix(), -in.topLeftCorner(3, 3)));
}

TEST_CASE_TEMPLATE("a row or a column is one axis", Matrix, by_rows, by_columns) {
  const auto in = numbered<Matrix>(4, 4);
  Matrix out = Matrix::Zero(4, 4);
  negate<dyn>(in.row(1), out.col(2));
  CHECK(same(out.col(2), -in.row(1).transpose()));
  negate<dyn>(in.block(0, 3, 4, 1), out.block(0, 0, 1, 4));
  CHECK(same(out.row(0), -in.col(3).transpose()));
  CHECK_THROWS_WITH_AS(negate<dyn>(in, out), doctest::Contains("[4, 4]"), lt::error);

  Eigen::VectorXf flat(4);
  negate<dyn, 4>(in.row(2), flat);
  CHECK(same(flat, -in.row(2).transpose()));
  negate<dyn, 4>(in.col(2), flat);
  CHECK(same(flat, -in.col(2)));
  negate<dyn, 1>(in.col(1), flat);
  CHECK(same(flat, -in.col(1)));
  negate<2, dyn>(in.col(3), out.row(1));
  CHECK(same(out.row(1), -in.col(3).transpose()));
  negate<dyn, dyn>(in.col(0), flat);
  CHECK(same(flat, -in.col(0)));
  CHECK_THROWS_WITH_AS((negate<dyn, 3>(in.col(0), flat)), doctest::Contains("is [4]"), lt::error);
}

TEST_CASE("a matrix is an image of one channel") {
  const auto in = numbered<by_columns>(3, 5);
  lt::tensor<float> out({1, 1, 3, 5});
  negate<dyn, 1, dyn, dyn>(in, out);
  CHECK(out(0, 0, 2, 1) == -202);
}

TEST_CASE("weights by columns give Eigen's own product") {
  constexpr auto w = lt::param<"w", float, 5, 3>;
  const auto in = numbered<by_columns>(2, 3);
  const auto weights = numbered<by_columns>(5, 3);
  const lt::tensor<float> out =
      lt::compile(x<dyn, 3> | lt::linear(w), lt::target::cpu, w = weights)(x<dyn, 3> = in);
  CHECK(same(lt::as_eigen(out), in.lazyProduct(weights.transpose())));
}

template <int Order>
void check_tensors() {
  Eigen::Tensor<float, 3, Order> in(2, 3, 4);
  for (int i = 0; i < 24; ++i) in(i / 12, i / 4 % 3, i % 4) = static_cast<float>(i);
  lt::tensor<float> out({2, 3, 4});
  negate<dyn, 3, 4>(in, out);
  for (int i = 0; i < 24; ++i) CHECK(out[i] == static_cast<float>(-i));

  Eigen::TensorFixedSize<float, Eigen::Sizes<2, 3, 4>, Order> fixed;
  negate<dyn, 3, 4>(lt::as_eigen<3>(std::as_const(out)), fixed);
  CHECK(std::equal(in.data(), in.data() + 24, fixed.data()));
  negate<dyn, 3, 4>(fixed, Eigen::TensorMap<decltype(in)>(in.data(), 2, 3, 4));
  CHECK(in(1, 0, 2) == -14);
}

TEST_CASE("a tensor binds by its indices") {
  check_tensors<Eigen::ColMajor>();
  check_tensors<Eigen::RowMajor>();
}

TEST_CASE("as_eigen shares a tensor's elements") {
  lt::tensor<lt::i32> values({2, 3, 4});
  lt::as_eigen(values)(4, 3) = 7;
  lt::as_eigen<3>(values)(0, 2, 1) = 8;
  CHECK(values(1, 1, 3) == 7);
  CHECK(values(0, 2, 1) == 8);
  CHECK_THROWS_WITH_AS(lt::as_eigen<2>(values), doctest::Contains("[2, 3, 4]"), lt::error);
}

template <class Tensor>
constexpr bool maps = requires { lt::as_eigen(std::declval<Tensor>()); };
static_assert(maps<const lt::tensor<>&> && !maps<lt::tensor<>> && !maps<const lt::tensor<>>);

template <class Data>
constexpr bool is_writable = decltype(negated<dyn, dyn> = std::declval<Data>())::writable;
static_assert(is_writable<by_rows&> && is_writable<Eigen::Block<by_rows>>);
static_assert(!is_writable<by_rows> && !is_writable<const by_rows&>);
static_assert(!is_writable<Eigen::Map<const by_rows>> && !is_writable<Eigen::Tensor<float, 2>>);

}  // namespace
}  // namespace interop_test::eigen_test
