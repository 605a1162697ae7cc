// Opens a public header, and header_end.inc closes it. Pairs may nest. Imported models include
// both, so their paths must never change.
//
// Between the two, macros that programs commonly have under plain names are hidden from our code
// and from the libraries that it includes.

// Qt
#pragma push_macro("slots")
#undef slots
#pragma push_macro("signals")
#undef signals
#pragma push_macro("emit")
#undef emit
#pragma push_macro("foreach")
#undef foreach
#pragma push_macro("forever")
#undef forever

// Windows
#pragma push_macro("min")
#undef min
#pragma push_macro("max")
#undef max
#pragma push_macro("near")
#undef near
#pragma push_macro("far")
#undef far
#pragma push_macro("small")
#undef small
#pragma push_macro("interface")
#undef interface
#pragma push_macro("IN")
#undef IN
#pragma push_macro("OUT")
#undef OUT
#pragma push_macro("ERROR")
#undef ERROR

// X11
#pragma push_macro("None")
#undef None
#pragma push_macro("Status")
#undef Status
#pragma push_macro("Bool")
#undef Bool
#pragma push_macro("Success")
#undef Success
#pragma push_macro("Always")
#undef Always
#pragma push_macro("True")
#undef True
#pragma push_macro("False")
#undef False
#pragma push_macro("Above")
#undef Above
#pragma push_macro("Below")
#undef Below
#pragma push_macro("Complex")
#undef Complex
#pragma push_macro("index")
#undef index

// C's complex.h, termios.h and curses
#pragma push_macro("I")
#undef I
#pragma push_macro("complex")
#undef complex
#pragma push_macro("B0")
#undef B0
#pragma push_macro("border")
#undef border
#pragma push_macro("columns")
#undef columns
#pragma push_macro("lines")
#undef lines

// Apple's and Unreal's assertions
#pragma push_macro("check")
#undef check
#pragma push_macro("verify")
#undef verify
#pragma push_macro("require")
#undef require
#pragma push_macro("ensure")
#undef ensure

// Arduino, and constants of a program's own
#pragma push_macro("abs")
#undef abs
#pragma push_macro("round")
#undef round
#pragma push_macro("bit")
#undef bit
#pragma push_macro("word")
#undef word
#pragma push_macro("A")
#undef A
#pragma push_macro("B")
#undef B
#pragma push_macro("E")
#undef E
#pragma push_macro("F")
#undef F
#pragma push_macro("N")
#undef N
#pragma push_macro("T")
#undef T
#pragma push_macro("V")
#undef V
#pragma push_macro("W")
#undef W
#pragma push_macro("X")
#undef X

// g++ warns where a lambda or a constructor in a template has a parameter named like one of the
// user's globals.
#pragma GCC diagnostic push
#if !defined(__clang__)
#pragma GCC diagnostic ignored "-Wshadow"
#endif
