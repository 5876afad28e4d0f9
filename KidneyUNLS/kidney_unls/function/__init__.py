"""From outlines to kidney function: regions, curves and numbers."""
