// This file does not include loomtile.
#include <iostream>

extern "C" {
float whole_chain();
float shared_chain();
float older_processor();
bool same_flags();
bool optimized();
bool fast_math();
bool checked_containers();
int from_c();
}

int main() {
  std::cout << whole_chain() << ' ' << shared_chain() << ' ' << older_processor() << ' '
            << (same_flags() && optimized() && fast_math() && checked_containers()) << ' '
            << from_c() << '\n';
}
