"""Clients, tensors, launches and the tracking of failures. It knows back ends only by their interface."""
