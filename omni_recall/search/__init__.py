"""Ranking: from a query and an engine's candidates to hits."""
