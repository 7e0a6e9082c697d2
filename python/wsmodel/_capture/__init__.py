"""Turns a kernel's Python source into the text of a program. All else is the compiler's, in C++."""
