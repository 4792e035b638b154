"""Past chats: search them, list and strip them for mining, and trace an entry back to its own."""
