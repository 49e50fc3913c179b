"""The IR as WGSL text."""
