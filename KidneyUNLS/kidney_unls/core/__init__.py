"""The values that every stage shares: series, grid, labels, result and errors."""
