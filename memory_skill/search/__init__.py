"""The index of each store, the view across stores, and ranking."""
