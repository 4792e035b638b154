"""Taking the place of another memory tool: its memory, and its wiring."""
