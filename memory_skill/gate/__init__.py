"""What may be written: secrets, duplicates and limits."""
