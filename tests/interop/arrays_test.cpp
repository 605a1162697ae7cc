// DLPack's tensors, spans of several axes and OpenCV's images.
#include <array>
#include <loomtile/dlpack.hpp>
#include <opencv2/core.hpp>
#include <vector>

#include "interop/fixtures.hpp"

namespace interop_test {
namespace {

using doctest::Contains;
using lt::dyn;
using floats = std::vector<float>;

struct dlpack_matrix {
  floats cells{0, 1, 2, 3, 4, 5, 6, 7};
  std::int64_t shape[2]{2, 3};
  DLTensor given{cells.data(), {kDLCPU, 0}, 2, {kDLFloat, 32, 1}, shape, nullptr, 0};
  floats out = floats(6);

  void check_refused(const char* reason) {
    CHECK_THROWS_WITH_AS((negate<dyn, 3>(given, out)), Contains(reason), lt::error);
  }
};

TEST_CASE_FIXTURE(dlpack_matrix, "a DLTensor binds with its offset and strides") {
  negate<dyn, 3>(given, out);
  CHECK(out == floats{0, -1, -2, -3, -4, -5});
  std::int64_t by_columns[]{1, 2};
  given.strides = by_columns;
  given.byte_offset = 8;
  negate<dyn, 3>(given, out);
  CHECK(out == floats{-2, -4, -6, -3, -5, -7});
  CHECK(lt::from_dlpack<const float>(given)(1, 2) == 7);
  negate<dyn, 3>(floats{1, 2, 3, 4, 5, 6}, given);
  CHECK(cells == floats{0, 1, -1, -4, -2, -5, -3, -6});
}

TEST_CASE_FIXTURE(dlpack_matrix, "a DLTensor of another type, device or shape is refused") {
  const DLTensor good = given;
  given.dtype = {kDLFloat, 64, 1};
  check_refused("input `x` holds f32, but the DLTensor holds float64");
  given.dtype = {kDLInt, 32, 1};
  check_refused("holds int32");
  given.dtype = {kDLFloat, 32, 4};
  check_refused("in vectors");
  given.dtype = {200, 32, 1};
  check_refused("unknown type");

  given = good;
  CHECK_THROWS_WITH((lt::from_dlpack<float, lt::memory_space::device>(given)), Contains("type 1"));
  given.device.device_type = kDLCUDA;
  check_refused("memory_space::device");
  CHECK(lt::from_dlpack<float, lt::memory_space::device>(given).data() == cells.data());

  given = good;
  given.ndim = 7;
  check_refused("7 axes");
  given = good;
  shape[0] = std::int64_t{1} << 62;
  check_refused("2^48");
  given.shape = nullptr;
  check_refused("null");
}

TEST_CASE("to_dlpack gives a tensor's own elements away") {
  lt::tensor<lt::u8> values({2, 3, 4});
  const void* const first = values.data();
  DLManagedTensor* const managed = lt::to_dlpack(std::move(values));
  const DLTensor& given = managed->dl_tensor;
  CHECK(given.data == first);
  CHECK(given.device.device_type == kDLCPU);
  CHECK((given.dtype.code == kDLUInt && given.dtype.bits == 8 && given.dtype.lanes == 1));
  CHECK(std::vector(given.shape, given.shape + given.ndim) == std::vector<std::int64_t>{2, 3, 4});
  CHECK(std::vector(given.strides, given.strides + 3) == std::vector<std::int64_t>{12, 4, 1});
  managed->deleter(managed);
}
static_assert(lt::detail::dlpack_type(lt::detail::dtype::bf16).code == kDLBfloat);
static_assert(lt::detail::dlpack_type(lt::detail::dtype::f16).code == kDLFloat);
static_assert(lt::detail::dlpack_type(lt::detail::dtype::i64).code == kDLInt);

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
}  // namespace interop_test
