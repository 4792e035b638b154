"""One module for each verb, and the one write path that they share."""
