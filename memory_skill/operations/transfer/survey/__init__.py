"""What a newcomer would want to know about a repository, read from its files. Nothing in it is run."""
