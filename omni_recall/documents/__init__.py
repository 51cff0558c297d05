"""Files, folders and URLs to chunks."""
