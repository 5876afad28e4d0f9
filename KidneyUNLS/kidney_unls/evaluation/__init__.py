"""Labelled cases, a phantom, and scores against them."""
