// Follows a bright square through a camera's frames, looking only near where it was last seen.
#include <CLI/CLI.hpp>
#include <algorithm>
#include <atomic>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <new>
#include <vector>

#include "edge_finder.hpp"

namespace {

std::atomic<long> allocations = 0;

constexpr int side = 16;
constexpr int frame_count = 100;

/// Stands in for a driver, whose rows are padded.
class fake_camera {
 public:
  fake_camera(int width, int height)
      : frame_{nullptr, width, height, (3 * width + 63) / 64 * 64},
        bytes_(static_cast<std::size_t>(frame_.pitch * height)) {
    frame_.pixels = bytes_.data();
  }

  camera::colour_image capture(int left, int top) {
    std::ranges::fill(bytes_, 0);
    for (int row = top; row < top + side; ++row)
      std::fill_n(bytes_.begin() + row * frame_.pitch + 3 * left, 3 * side, 200);
    return frame_;
  }

 private:
  camera::colour_image frame_;
  std::vector<std::uint8_t> bytes_;
};

struct point {
  int x = 0;
  int y = 0;
};

/// The centre of the edges' weight, in the pixels of the frame that they came from.
point centre_of(const camera::grey_image& edges) {
  long total = 0, x = 0, y = 0;
  for (int row = 0; row < edges.height; ++row) {
    for (int column = 0; column < edges.width; ++column) {
      const long weight = *edges.at(column, row);
      total += weight, x += weight * (2 * column + 1), y += weight * (2 * row + 1);
    }
  }
  return {static_cast<int>(x / std::max(total, 1L)), static_cast<int>(y / std::max(total, 1L))};
}

bool follow(int width, int height, int threads) {
  fake_camera source(width, height);
  camera::thread_pool pool(threads);
  camera::edge_finder finder(width, height, pool);
  std::vector<std::uint8_t> bytes(static_cast<std::size_t>(width / 2 * (height / 2)));
  const camera::grey_image all_edges{bytes.data(), width / 2, height / 2, width / 2};

  const long allocations_before = allocations;
  const auto start = std::chrono::steady_clock::now();
  point seen;
  int worst_miss = 0;
  for (int number = 0; number < frame_count; ++number) {
    const point corner{2 + (width - side - 4) * number / frame_count,
                       2 + (height - side - 4) * number / frame_count};
    const camera::colour_image frame = source.capture(corner.x, corner.y);

    // Every tenth frame is searched whole. The other regions are cut by the frame's borders.
    const int reach = number % 10 == 0 ? width + height : side + std::max(width, height) / 8;
    const point from{std::max(seen.x - reach, 0), std::max(seen.y - reach, 0)};
    const point to{std::min(seen.x + reach, width), std::min(seen.y + reach, height)};
    const camera::colour_image region = frame.region(from.x, from.y, to.x - from.x, to.y - from.y);
    const camera::grey_image edges = all_edges.region(0, 0, region.width / 2, region.height / 2);
    finder.find(region, edges);

    const point centre = centre_of(edges);
    seen = {from.x + centre.x, from.y + centre.y};
    worst_miss = std::max({worst_miss, std::abs(seen.x - corner.x - side / 2),
                           std::abs(seen.y - corner.y - side / 2)});
  }
  const std::chrono::duration<double, std::milli> taken = std::chrono::steady_clock::now() - start;
  const long allocated = allocations - allocations_before;
  std::printf("%d frames of %dx%d on %d threads, %.2f ms each\n", frame_count, width, height,
              threads, taken.count() / frame_count);
  std::printf("largest miss in pixels: %d\nallocations in those frames: %ld\n", worst_miss,
              allocated);
  return worst_miss <= 1 && allocated == 0;
}

}  // namespace

// These only count, to show that a frame allocates nothing.
void* operator new(std::size_t size, std::align_val_t alignment) {
  ++allocations;
  void* memory = nullptr;
  if (posix_memalign(&memory, std::max(static_cast<std::size_t>(alignment), sizeof memory), size) !=
      0)
    throw std::bad_alloc();
  return memory;
}
void* operator new(std::size_t size) { return operator new(size, std::align_val_t{16}); }
[[gnu::noinline]] void operator delete(void* memory) noexcept { std::free(memory); }
void operator delete(void* memory, std::size_t /*size*/) noexcept { operator delete(memory); }
void operator delete(void* memory, std::align_val_t /*alignment*/) noexcept {
  operator delete(memory);
}

int main(int argc, char** argv) {
  int width = 1280, height = 720, threads = 2;
  CLI::App app("Follows a square through made-up camera frames.");
  app.add_option("--width", width)->check(CLI::Range(32, 16384))->capture_default_str();
  app.add_option("--height", height)->check(CLI::Range(32, 16384))->capture_default_str();
  app.add_option("--threads", threads)->check(CLI::Range(1, 256))->capture_default_str();
  CLI11_PARSE(app, argc, argv);
  return follow(width, height, threads) ? 0 : 1;
}
