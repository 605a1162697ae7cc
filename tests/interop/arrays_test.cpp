// Spans of several axes and OpenCV's images.
#include <array>
#include <opencv2/core.hpp>
#include <vector>

#include "interop/fixtures.hpp"

namespace interop_test::arrays_test {
namespace {

using lt::dyn;
using floats = std::vector<float>;

/// As much of std::mdspan as binding asks for. tests/headers/everything.cpp has the real one.
template <class T, class Reference = T&>
struct span_2d {
  using element_type = T;
  using reference = Reference;
  static constexpr std::size_t rank() { return 2; }
  static constexpr bool is_always_strided() { return true; }
  T* data_handle() const { return first; }
  int extent(std::size_t axis) const { return shape[axis]; }
  int stride(std::size_t axis) const { return steps[axis]; }

  T* first;
  std::array<int, 2> shape;
  std::array<int, 2> steps;
};
static_assert(!lt::detail::is_foreign<span_2d<float, float>>, "its accessor computes");

TEST_CASE("what is shaped like an mdspan binds by its indices") {
  const floats in{1, 2, 3, 4, 5, 6};
  floats out(8);
  negate<dyn, 3>(span_2d<const float>{in.data(), {2, 3}, {1, 2}},
                 span_2d<float>{out.data(), {2, 3}, {4, 1}});
  CHECK(out == floats{-1, -3, -5, 0, -2, -4, -6, 0});
}

TEST_CASE("a region of a cv::Mat binds through a strided view") {
  constexpr auto frame = lt::input<"frame", lt::u8, 1, dyn, dyn, 3>;
  constexpr auto planes = frame | lt::from_nhwc() | lt::cast<float>();
  cv::Mat whole(9, 11, CV_8UC3);
  cv::RNG(1).fill(whole, cv::RNG::UNIFORM, 0, 256);
  const cv::Mat region = whole(cv::Rect(2, 3, 7, 5));
  REQUIRE(!region.isContinuous());

  const lt::tensor<float> out = lt::compile(planes, lt::target::cpu)(
      frame = lt::view(region.ptr<lt::u8>(), {1, region.rows, region.cols, 3},
                       lt::strides{0, region.step1(), 3, 1}));
  for (int i = 0; i < 3 * 5 * 7; ++i)
    CHECK(out[i] == static_cast<float>(region.at<cv::Vec3b>(i / 7 % 5, i % 7)[i / 35]));
}

}  // namespace
}  // namespace interop_test::arrays_test
