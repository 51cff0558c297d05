"""What happens to stored rows: recall, editing, merging, fading and hygiene."""
