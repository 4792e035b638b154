"""Finding what is wrong: health, status and check."""
