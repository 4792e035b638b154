"""Adding, correcting, sharing and removing entries, singly or by a plan."""
