// Memory that runs out, memory of the caller's, and sizes that no memory could hold.
#include <doctest/doctest.h>

#include <algorithm>
#include <limits>
#include <loomtile/io.hpp>
#include <loomtile/loomtile.hpp>
#include <memory_resource>
#include <vector>

#include "exec/allocations.hpp"
#include "io/fixtures.hpp"

namespace exec_test::exhaustion_test {
namespace {

namespace lt = loomtile;
using exec_test::allocations_in;
using lt::dyn;

// It has a folded param, a stored tensor, scratch memory, and a region with a pipeline of its own.
constexpr auto x = lt::input<"x", float, dyn, 1, dyn, dyn>;
constexpr auto w = lt::param<"w", float, 4, 1, 3, 3>;
constexpr auto convolved = x | lt::conv2d(-w, lt::padding<1>);
constexpr auto y = convolved | lt::relu() | lt::global_max_pool();
constexpr auto split =
    lt::partition(y, lt::region<"tail">(y, lt::from(convolved), lt::on<lt::target::reference>));

const std::vector<float> weights(36, -1);
const auto in_turn = [](int count, auto task) {
  for (int index = 0; index < count; ++index) task(index);
};

lt::tensor<float> ones(int side) {
  lt::tensor<float> image({2, 1, side, side});
  std::ranges::fill(image, 1.0F);
  return image;
}

auto compiled(const auto&... arguments) {
  return lt::compile(split, lt::target::cpu, arguments...);
}
using network = decltype(compiled(w = weights));

bool works(auto& net, const lt::tensor<float>& image) {
  return std::ranges::count(net(x = image), 9.0F) == 8;
}

/// Fails each allocation of `action(net)` in turn, on a new pipeline each time.
template <class Pipeline = network>
void fail_each_allocation(auto action) {
  const lt::tensor<float> small = ones(5);
  const lt::tensor<float> large = ones(40);
  for (int round = 0;; ++round) {
    const int allowed = round / 2;
    const std::ptrdiff_t held = exec_test::blocks_held();
    bool failed = false;
    bool usable = false;
    {
      Pipeline net = compiled(w = weights);
      net.reserve(x = small.extents());
      exec_test::fail_allocation_after(allowed);
      try {
        action(net, large);
      } catch (const std::bad_alloc&) {
        failed = true;
      }
      exec_test::fail_allocation_after(-1);
      // In either order, since the first run mends what a failure may have left.
      usable = works(net, round % 2 == 0 ? small : large) && works(net, large) && works(net, small);
    }
    const std::ptrdiff_t leaked = exec_test::blocks_held() - held;
    CAPTURE(allowed);
    CHECK(leaked == 0);
    CHECK(usable);
    if (failed) continue;
    CHECK(allowed > 0);
    return;
  }
}

TEST_CASE("a failed allocation leaks nothing, and leaves the pipeline usable") {
  const auto team = lt::threads(3, in_turn);
  fail_each_allocation([](auto& net, const auto& image) { static_cast<void>(net(x = image)); });
  fail_each_allocation(
      [&](auto& net, const auto& image) { static_cast<void>(net(team, x = image)); });
  fail_each_allocation(
      [&](auto& net, const auto& image) { net.reserve(team, x = image.extents()); });
  fail_each_allocation([](auto& net, const auto&) { net = compiled(w = weights); });
  fail_each_allocation([](auto& net, const auto&) { lt::explain(net); });

  network grown = compiled(w = weights);
  grown.reserve(team, x = lt::extents{2, 1, 20, 20});
  fail_each_allocation([&](auto& net, const auto&) { net = grown; });
  const lt::any_pipeline<y> erased = grown;
  fail_each_allocation<lt::any_pipeline<y>>([&](auto& net, const auto&) { net = erased; });
}

TEST_CASE("an assignment that fails leaves all of the old weights") {
  constexpr auto gain = lt::param<"gain", float>;
  constexpr auto scaled = convolved * gain;
  constexpr auto parts = lt::partition(
      scaled, lt::region<"tail">(scaled, lt::from(convolved), lt::on<lt::target::reference>));
  const auto with = [&](float each) {
    auto net = lt::compile(parts, lt::target::reference, w = std::vector(36, each), gain = each);
    net.reserve(x = lt::extents{2, 1, 3, 3});
    return net;
  };
  const auto other = with(2);
  bool assigned = false;
  for (int allowed = 0; !assigned; ++allowed) {
    auto net = with(1);
    exec_test::fail_allocation_after(allowed);
    try {
      net = other;
      assigned = true;
    } catch (const std::bad_alloc&) {
    }
    exec_test::fail_allocation_after(-1);
    CHECK(net(x = ones(3))(0, 0, 1, 1) == (assigned ? -36 : -9));
  }
}

TEST_CASE("a failed allocation leaks nothing while an error is reported, or a file is read") {
  fail_each_allocation([](auto& net, const auto& image) {
    float wrong[3];
    try {
      net.run(x = image, y = wrong);
    } catch (const lt::error&) {
    }
  });
  const io_test::scratch_folder folder;
  const auto path = folder.write(
      io_test::safetensors_of({{"w", "F32", "[4,1,3,3]", io_test::bytes_of(weights)}}));
  fail_each_allocation([&](auto& net, const auto&) { net = compiled(lt::load_weights(path)); });
}

/// Counts the bytes that it has given out and not got back.
class counting_resource : public std::pmr::memory_resource {
 public:
  std::size_t held = 0;

 private:
  void* do_allocate(std::size_t bytes, std::size_t alignment) override {
    held += bytes;
    return std::pmr::new_delete_resource()->allocate(bytes, alignment);
  }
  void do_deallocate(void* block, std::size_t bytes, std::size_t alignment) override {
    held -= bytes;
    std::pmr::new_delete_resource()->deallocate(block, bytes, alignment);
  }
  bool do_is_equal(const memory_resource& other) const noexcept override { return this == &other; }
};

TEST_CASE("weights and workspaces come from the caller's resource, and go back to it") {
  counting_resource resource;
  network net = compiled(lt::memory_from(resource), w = weights);
  CHECK(works(net, ones(40)));
  CHECK(net.workspace_bytes() > 2 * 4 * 40 * 40 * sizeof(float));
  CHECK(resource.held == net.weight_bytes() + net.workspace_bytes());
  {
    network copy = net;
    CHECK(works(copy, ones(50)));
    CHECK(resource.held == net.weight_bytes() + net.workspace_bytes() + copy.workspace_bytes());
  }
  network other = compiled(w = weights);
  net = std::move(other);
  CHECK(resource.held == 0);

  const lt::tensor<float> values({3, 5}, lt::memory_from(resource));
  CHECK(resource.held == 60);
  lt::tensor<float> assigned;
  assigned = values;
  CHECK(resource.held == 120);
}

TEST_CASE("an arena that runs out leaves the pipeline usable") {
  std::vector<std::byte> arena(1 << 16);
  std::pmr::monotonic_buffer_resource resource(arena.data(), arena.size(),
                                               std::pmr::null_memory_resource());
  network net = compiled(w = weights, lt::memory_from(resource));
  CHECK(works(net, ones(5)));
  CHECK_THROWS_AS(works(net, ones(200)), std::bad_alloc);
  CHECK(works(net, ones(5)));
}

TEST_CASE("a million runs of changing sizes allocate nothing") {
  constexpr auto row = lt::input<"row", float, dyn>;
  constexpr auto doubled = row + row;
  auto net = lt::compile(doubled * doubled, lt::target::cpu, lt::everywhere(lt::materialize));
  net.reserve(row = lt::extents{3});
  const float in[]{1, 2, 3};
  float out[3]{};
  const auto runs = [&] {
    for (int run = 0; run < 1'000'000; ++run) {
      const int size = 1 + run / 1000 % 3;
      net.run(row = lt::view(in, {size}), (doubled * doubled) = lt::view(out, {size}));
    }
  };
  CHECK(allocations_in(runs).count == 0);
  CHECK(out[2] == 36);
}

TEST_CASE("extents whose product overflows are refused, in inputs and in what follows from them") {
  constexpr lt::index_t most = std::numeric_limits<lt::index_t>::max();
  const auto check = [](auto result, const lt::extents& shape, const auto&... params) {
    auto net = lt::compile(result, lt::target::reference, params...);
    CHECK_THROWS_AS(net.reserve(x = shape), lt::error);
    CHECK_THROWS_AS(net.extents_of(result, x = shape), lt::error);
    CHECK(!net(x = ones(4)).empty());
  };
  for (const lt::extents& shape :
       {lt::extents{most, 1, most, most}, lt::extents{1LL << 32, 1, 1LL << 32, 1},
        lt::extents{0, 1, most, 3}, lt::extents{1, 1, -2, -2}, lt::extents{1, 1, 1, 1LL << 48}}) {
    check(convolved, shape, w = weights);
  }
  auto net = lt::compile(y, lt::target::cpu, w = weights);
  CHECK_THROWS_WITH(net.reserve(lt::threads(4096, in_turn), x = lt::extents{1, 1, 1, 1LL << 46}),
                    doctest::Contains("2^48 bytes"));
  CHECK(works(net, ones(5)));
  const lt::extents widest{1, 1, 1, 1LL << 48};
  check(lt::concat(x, x, lt::axis<3>), widest);
  check(x | lt::pad(lt::pads<1, 1>), widest);
  check(x | lt::resize(lt::scale_by<1, 4>), widest);
  check(x | lt::conv_transpose2d(lt::reshape(w, lt::shape<1, 4, 3, 3>), lt::stride<1, 64>), widest,
        w = weights);
}

TEST_CASE(
    "scratch memory does not grow with the width, and where it must, an overflow is refused") {
  constexpr auto tall =
      x | lt::conv2d(w, lt::dilation<32768, 1>, lt::padding<32768, 0, 32768, 0>) | lt::relu();
  auto one = lt::compile(tall, lt::target::cpu, w = weights);
  one.reserve(x = lt::extents{1, 1, 1, 1LL << 20});
  const std::size_t bytes = one.workspace_bytes();
  one.reserve(x = lt::extents{1, 1, 1, 1LL << 46});
  CHECK(one.workspace_bytes() == bytes);

  // Mirrored rows cannot be cut into strips.
  constexpr auto chained =
      convolved | lt::slice(lt::axis<3>, lt::range<-1, -lt::to_end, -1>) |
      lt::max_pool2d(lt::window<32768, 1>, lt::stride<1>, lt::padding<32767, 0, 0, 0>);
  static_assert(lt::plan_of(chained, lt::target::cpu).kernels == 1);
  auto two = lt::compile(chained, lt::target::cpu, w = weights);
  CHECK_THROWS_WITH(two.reserve(x = lt::extents{1, 1, 1, 1LL << 46}),
                    doctest::Contains("2^48 bytes"));
}

}  // namespace
}  // namespace exec_test::exhaustion_test
