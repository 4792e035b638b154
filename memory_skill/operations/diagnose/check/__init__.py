"""Check: what should stop a commit or a pull request. It changes nothing."""
