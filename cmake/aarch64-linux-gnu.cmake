# Debian's cross compiler, with programs run under qemu-user. The libraries that the tests need are
# only headers, so the host's copies serve.
set(CMAKE_SYSTEM_NAME Linux)
set(CMAKE_SYSTEM_PROCESSOR aarch64)
set(CMAKE_CXX_COMPILER aarch64-linux-gnu-g++)
set(CMAKE_CROSSCOMPILING_EMULATOR qemu-aarch64 -L /usr/aarch64-linux-gnu)

cmake_host_system_information(RESULT host_processor QUERY OS_PLATFORM)
list(APPEND CMAKE_PREFIX_PATH "/usr/lib/${host_processor}-linux-gnu/cmake")
