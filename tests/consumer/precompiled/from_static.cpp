#include <iostream>

extern "C" float static_chain();

int main() { std::cout << static_chain() << '\n'; }
