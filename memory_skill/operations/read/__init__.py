"""Reading: recall, show, the overview and the page."""
