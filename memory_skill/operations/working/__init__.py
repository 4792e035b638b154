"""Working state: open work and the handoff."""
