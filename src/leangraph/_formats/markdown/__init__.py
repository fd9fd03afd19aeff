"""Markdown: the notes that people write, and our own export."""
