"""Learning from past chats: list them, strip them, mark them as mined, and trace an entry back."""
