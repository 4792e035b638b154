"""The activity log: writing it from hooks, reading it, and taking lines out of it."""
