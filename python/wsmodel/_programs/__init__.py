"""Kernels that are shipped as tile programs."""
