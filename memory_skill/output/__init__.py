"""Results as JSON and as lines of text, the same for every face."""
