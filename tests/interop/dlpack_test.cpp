// DLPack's tensors. tools/dev headers also runs this against DLPack 1, for the versioned ones.
#include <cstddef>
#include <cstdint>
#include <loomtile/dlpack.hpp>
#include <memory_resource>
#include <vector>

#include "interop/fixtures.hpp"

namespace interop_test::dlpack_test {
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

bool is_aligned_for_dlpack(const void* data) {
  return reinterpret_cast<std::uintptr_t>(data) % 256 == 0;
}

TEST_CASE("exported data is aligned as dlpack.h asks, and null if there is none") {
  std::vector<DLManagedTensor*> all(20);
  for (std::size_t size = 0; size < all.size(); ++size)
    all[size] = lt::to_dlpack(lt::tensor<float>({size}));
  CHECK(all[0]->dl_tensor.data == nullptr);
  for (DLManagedTensor* const managed : all) {
    CHECK(is_aligned_for_dlpack(managed->dl_tensor.data));
    CHECK(managed->dl_tensor.byte_offset == 0);
    managed->deleter(managed);
  }
}

#if defined(DLPACK_MAJOR_VERSION) || defined(LOOMTILE_TEST_DLPACK_1)
TEST_CASE("to_dlpack_versioned gives a tensor's own elements away") {
  lt::tensor<bool> values({2, 3});
  const void* const first = values.data();
  DLManagedTensorVersioned* const managed = lt::to_dlpack_versioned(std::move(values));
  CHECK(managed->version.major == 1);
  CHECK(managed->version.minor == DLPACK_MINOR_VERSION);
  CHECK(managed->flags == 0);
  const DLTensor& given = managed->dl_tensor;
  CHECK((given.data == first && given.byte_offset == 0 && is_aligned_for_dlpack(first)));
  CHECK((given.dtype.code == kDLBool && given.dtype.bits == 8 && given.dtype.lanes == 1));
  CHECK(std::vector(given.shape, given.shape + given.ndim) == std::vector<std::int64_t>{2, 3});
  CHECK(std::vector(given.strides, given.strides + 2) == std::vector<std::int64_t>{3, 1});
  managed->deleter(managed);
}

TEST_CASE("elements in an arena are reached from an aligned address by the offset") {
  alignas(256) std::byte room[512];
  std::pmr::monotonic_buffer_resource arena(room, sizeof room, std::pmr::null_memory_resource());
  for (std::size_t place = 0; place < sizeof room; place += 64) {
    DLManagedTensorVersioned* const managed =
        lt::to_dlpack_versioned(lt::tensor<lt::u8>({64}, lt::memory_from(arena)));
    CHECK(is_aligned_for_dlpack(managed->dl_tensor.data));
    CHECK(managed->dl_tensor.byte_offset == place % 256);
    CHECK(static_cast<void*>(lt::from_dlpack<lt::u8>(*managed).data()) == room + place);
    managed->deleter(managed);
  }
}

TEST_CASE_FIXTURE(dlpack_matrix, "a versioned tensor binds as its version and its flags allow") {
  DLManagedTensorVersioned theirs{{1, 99}, nullptr, nullptr, DLPACK_FLAG_BITMASK_IS_COPIED, given};
  negate<dyn, 3>(floats{1, 2, 3, 4, 5, 6}, theirs);
  CHECK(lt::from_dlpack<float>(theirs)(1, 2) == -6);

  theirs.flags |= DLPACK_FLAG_BITMASK_READ_ONLY;
  negate<dyn, 3>(theirs, out);
  CHECK(out == floats{1, 2, 3, 4, 5, 6});
  CHECK_THROWS_WITH_AS((negate<dyn, 3>(floats(6), theirs)), Contains("read-only"), lt::error);
  CHECK_THROWS_WITH_AS(lt::from_dlpack<float>(theirs), Contains("read-only"), lt::error);
  CHECK(lt::from_dlpack<const float>(theirs)(1, 2) == -6);

  theirs.version.major = 2;
  CHECK_THROWS_WITH_AS((negate<dyn, 3>(theirs, out)), Contains("major version 2"), lt::error);
  CHECK_THROWS_WITH_AS(lt::from_dlpack<const float>(theirs), Contains("version 2"), lt::error);
}
#endif

}  // namespace
}  // namespace interop_test::dlpack_test
