#if defined(LOOMTILE_VERSION) || defined(LOOMTILE_LIBRARY_CHECK)
#error "loomtile reached a C file"
#endif

int from_c(void) { return 7; }
