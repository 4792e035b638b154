"""Places the skill, the hooks and their companions where each host looks, and takes them out again."""
