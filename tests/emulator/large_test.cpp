// Tensors past 2^31 elements. Only the first and last blocks run, so few pages are ever touched.
#include <sys/mman.h>

#include "cuda/fixtures.hpp"

namespace cuda_test::large_test {
namespace {

/// Zeros that take memory only where they are used.
class sparse_floats {
 public:
  explicit sparse_floats(lt::index_t count)
      : bytes_(static_cast<std::size_t>(count) * sizeof(float)),
        start_(mmap(nullptr, bytes_, PROT_READ | PROT_WRITE,
                    MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0)) {
    REQUIRE(start_ != MAP_FAILED);  // NOLINT(performance-no-int-to-ptr)
  }
  sparse_floats(const sparse_floats&) = delete;
  sparse_floats& operator=(const sparse_floats&) = delete;
  ~sparse_floats() { munmap(start_, bytes_); }

  float* data() const { return static_cast<float*>(start_); }

 private:
  std::size_t bytes_;
  void* start_;
};

constexpr auto x = images<1>;
constexpr auto y = x | lt::conv2d(weights<1, 1, 1, 1>);

TEST_CASE("the last element of a tensor of over 2^32 is computed from the right one") {
  const lt::extents shape{70'001, 1, 251, 257};
  const lt::index_t count = lt::index_t{70'001} * 251 * 257;
  const auto check_with = [&](auto schedule) {
    auto net = lt::compile(y, gpu, schedule, weights<1, 1, 1, 1> = {3.0F});
    const sparse_floats in(count);
    const sparse_floats out(count);
    in.data()[0] = 2;
    in.data()[count - 1] = 5;
    const emulator::scope ends({.sampled_blocks = 2});
    net.run(x = lt::device_view(in.data(), shape), y = lt::device_view(out.data(), shape));
    CHECK(out.data()[0] == 6);
    CHECK(out.data()[count - 1] == 15);
  };
  check_with(lt::empty_schedule);
  check_with(lt::at(y, lt::algorithm::generic));
}

TEST_CASE("so is that of a map, a transpose and a reduction") {
  constexpr auto rows = lt::input<"rows", float, dyn, dyn>;
  const lt::extents shape{1'100'001, 4004};
  const lt::index_t count = lt::index_t{1'100'001} * 4004;
  const auto ends_of = [&](auto result, const lt::extents& made) {
    const sparse_floats in(count);
    const sparse_floats out(made[0] * made[1]);
    in.data()[0] = 2;
    in.data()[count - 1] = 5;
    const emulator::scope ends({.sampled_blocks = 2});
    lt::compile(result, gpu)
        .run(rows = lt::device_view(in.data(), shape), result = lt::device_view(out.data(), made));
    return std::pair{out.data()[0], out.data()[made[0] * made[1] - 1]};
  };
  CHECK(ends_of(rows * rows, shape) == std::pair{4.0F, 25.0F});
  CHECK(ends_of(rows | lt::transpose(), {shape[1], shape[0]}) == std::pair{2.0F, 5.0F});
  CHECK(ends_of(rows | lt::reduce_sum(lt::axes<1>, lt::keep_dims<true>), {shape[0], 1}) ==
        std::pair{2.0F, 5.0F});
}

TEST_CASE("an axis too long for a tiled kernel is refused by name, before any launch") {
  auto net = lt::compile(y, gpu, weights<1, 1, 1, 1> = {3.0F});
  const lt::extents shape{1, 1, 1, (lt::index_t{1} << 31) + 1};
  const sparse_floats in(shape[3]);
  const sparse_floats out(shape[3]);
  const emulator::scope counted;
  CHECK_THROWS_WITH_AS(
      net.run(x = lt::device_view(in.data(), shape), y = lt::device_view(out.data(), shape)),
      doctest::Contains("conv2d: [1, 1, 1, 2147483649] to"), lt::error);
  CHECK(emulator::totals.launches == 0);
}

}  // namespace
}  // namespace cuda_test::large_test
