"""What can be read from a text alone: terms, dates, duplicates, titles and secrets."""
