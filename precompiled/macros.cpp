// This file is only preprocessed, to list the macros of the compiler and its standard library.
#include <version>
