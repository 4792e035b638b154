"""What a host runs at its events. One module for each host's dialect, and one for each event."""
