"""Reads and writes rows of any store: batches, vectors, encryption and use counts."""
