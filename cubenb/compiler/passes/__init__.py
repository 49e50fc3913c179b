"""Analyses of the IR, and the rewrites that they allow."""
