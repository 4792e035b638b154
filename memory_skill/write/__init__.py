"""The one path of every write, and all that a commit keeps up to date."""
