"""Where memory lives: scopes, files, locks, fragments and the spool."""
