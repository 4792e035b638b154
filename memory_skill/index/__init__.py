"""Each store's entries and terms in SQLite, and the view across stores. All SQL is here."""
