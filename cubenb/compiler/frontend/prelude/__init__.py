"""Builtins that are written in the kernel language. Their operations are blamed on the caller's line."""
