"""Ranking: which entries answer a query, and how well."""
