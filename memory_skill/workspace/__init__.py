"""What one call works with: settings, the stores, their indexes, and the marks of loaded entries."""
