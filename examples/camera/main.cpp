// Follows a bright box through a camera's frames, looking only near where it was last seen. Each
// region, whatever its size, goes through a letterbox into an imported network.
#include <CLI/CLI.hpp>
#include <algorithm>
#include <atomic>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <new>
#include <optional>
#include <vector>

#include "edge_finder.hpp"

namespace {

std::atomic<long> allocations = 0;

constexpr int frame_count = 40;

/// Stands in for a driver, whose rows are padded.
class fake_camera {
 public:
  fake_camera(int width, int height)
      : frame_{nullptr, width, height, (3 * width + 63) / 64 * 64},
        bytes_(static_cast<std::size_t>(frame_.pitch * height)) {
    frame_.pixels = bytes_.data();
  }

  /// A black frame, but for one bright box.
  camera::image capture(const camera::box& bright) {
    std::ranges::fill(bytes_, 0);
    for (int row = bright.top; row < bright.bottom; ++row) {
      std::fill_n(bytes_.begin() + row * frame_.pitch + 3 * bright.left,
                  3 * (bright.right - bright.left), 200);
    }
    return frame_;
  }

 private:
  camera::image frame_;
  std::vector<std::uint8_t> bytes_;
};

/// `inner` with a margin, as far as that lies in `outer`.
camera::box widened(const camera::box& inner, int margin, const camera::box& outer) {
  return {std::max(inner.left - margin, outer.left), std::max(inner.top - margin, outer.top),
          std::min(inner.right + margin, outer.right),
          std::min(inner.bottom + margin, outer.bottom)};
}

int distance(const camera::box& a, const camera::box& b) {
  return std::max({std::abs(a.left - b.left), std::abs(a.top - b.top), std::abs(a.right - b.right),
                   std::abs(a.bottom - b.bottom)});
}

bool follow(int width, int height, int threads) {
  fake_camera source(width, height);
  camera::thread_pool pool(threads);
  camera::edge_finder finder(width, height, pool);
  const camera::box whole{0, 0, width, height};
  const int longer_side = std::max(width, height);

  const long allocations_before = allocations;
  const auto start = std::chrono::steady_clock::now();
  camera::box seen = whole;
  int worst_miss = 0;
  for (int number = 0; number < frame_count; ++number) {
    const int left = width / 16 + 3 * width / 4 * number / frame_count;
    const int top = height / 16 + 3 * height / 4 * number / frame_count;
    const camera::box bright{left, top, left + width / 8, top + height / 8};
    const camera::image frame = source.capture(bright);

    // Every tenth frame is searched whole. The other regions are cut by the frame's borders.
    const camera::box region = number % 10 == 0 ? whole : widened(seen, longer_side / 8, whole);
    const std::optional<camera::box> found = finder.find(frame.region(region));
    if (!found) {
      std::printf("the box is lost in frame %d\n", number);
      return false;
    }
    seen = {region.left + found->left, region.top + found->top, region.left + found->right,
            region.top + found->bottom};
    worst_miss = std::max(worst_miss, distance(seen, bright));
  }
  const std::chrono::duration<double, std::milli> taken = std::chrono::steady_clock::now() - start;
  const long allocated = allocations - allocations_before;
  std::printf("%d frames of %dx%d on %d threads, %.2f ms each\n", frame_count, width, height,
              threads, taken.count() / frame_count);
  std::printf("largest miss in pixels: %d\nallocations in those frames: %ld\n", worst_miss,
              allocated);
  // The model sees the frame shrunk, so its answers are only as fine as a hundredth of it.
  return worst_miss <= 1 + longer_side / 100 && allocated == 0;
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
  CLI::App app("Follows a box through made-up camera frames.");
  app.add_option("--width", width)->check(CLI::Range(32, 16384))->capture_default_str();
  app.add_option("--height", height)->check(CLI::Range(32, 16384))->capture_default_str();
  app.add_option("--threads", threads)->check(CLI::Range(1, 256))->capture_default_str();
  CLI11_PARSE(app, argc, argv);
  return follow(width, height, threads) ? 0 : 1;
}
