"""Follows each kidney through breathing."""
