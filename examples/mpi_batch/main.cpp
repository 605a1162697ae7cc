// Shares a data set out over MPI ranks: mpiexec -n 4 mpi_batch [IMAGES.npy]. Each rank has a
// pipeline of its own, and the first checks the gathered logits against one run on all the images.
#include <mpi.h>

#include <cstdio>
#include <exception>
#include <loomtile/io.hpp>
#include <loomtile/loomtile.hpp>
#include <string>
#include <vector>

#include "../classify/dataset.hpp"
#include "../classify/network.hpp"

namespace {

namespace lt = loomtile;
using floats = std::vector<float>;

const std::string data_folder = LOOMTILE_EXAMPLE_DIR "/../classify/data/";
constexpr int pixels_each = fashion::pixels_per_image;
constexpr int logits_each = lt::extent_v<1, decltype(fashion::logits)>;

/// Each rank's part of `images` items of `each` numbers, as MPI wants it. A part may be empty.
struct parts {
  parts(long images, int each, int ranks) {
    for (long rank = 0; rank < ranks; ++rank) {
      starts.push_back(static_cast<int>(images * rank / ranks * each));
      sizes.push_back(static_cast<int>(images * (rank + 1) / ranks * each) - starts.back());
    }
  }
  std::vector<int> starts;
  std::vector<int> sizes;
};

bool run(const std::string& path) {
  int rank = 0, ranks = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);
  auto net = lt::compile(fashion::logits, lt::target::cpu,
                         lt::load_weights(data_folder + "weights.safetensors"));

  const floats all_pixels = rank == 0 ? fashion::read_images(path) : floats{};
  if (!std::in_range<int>(all_pixels.size())) fashion::reject(path, "MPI cannot count its pixels");
  long images = std::ssize(all_pixels) / pixels_each;
  MPI_Bcast(&images, 1, MPI_LONG, 0, MPI_COMM_WORLD);

  const parts sent(images, pixels_each, ranks);
  const int own_size = sent.sizes[static_cast<std::size_t>(rank)];
  floats own_pixels(static_cast<std::size_t>(own_size));
  MPI_Scatterv(all_pixels.data(), sent.sizes.data(), sent.starts.data(), MPI_FLOAT,
               own_pixels.data(), own_size, MPI_FLOAT, 0, MPI_COMM_WORLD);

  const lt::tensor<float> own_logits = net(fashion::images = own_pixels);

  const parts received(images, logits_each, ranks);
  floats all_logits(rank == 0 ? static_cast<std::size_t>(images * logits_each) : 0);
  MPI_Gatherv(own_logits.data(), static_cast<int>(own_logits.size()), MPI_FLOAT, all_logits.data(),
              received.sizes.data(), received.starts.data(), MPI_FLOAT, 0, MPI_COMM_WORLD);
  if (rank != 0) return true;

  const bool same = std::ranges::equal(all_logits, net(fashion::images = all_pixels));
  std::printf("%ld images on %d ranks: the logits %s those of one rank\n", images, ranks,
              same ? "are exactly" : "DIFFER from");
  return same;
}

}  // namespace

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  bool same = false;
  try {
    same = run(argc > 1 ? argv[1] : data_folder + "test_images.npy");
  } catch (const std::exception& error) {
    std::fprintf(stderr, "mpi_batch: %s\n", error.what());
    MPI_Abort(MPI_COMM_WORLD, 1);  // or the other ranks would wait for ever
  }
  MPI_Finalize();
  return same ? 0 : 1;
}
