"""Working state: open work, the handoff and the activity log."""
