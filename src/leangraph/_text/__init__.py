"""Plain text: its words, its cost in tokens, and its safe display."""
