"""Python source to a typed IR, and the IR to WGSL."""
