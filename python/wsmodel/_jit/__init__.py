"""`wsmodel.jit`: a kernel's calls, from their arguments to a program, a prediction or a launch."""
