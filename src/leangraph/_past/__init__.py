"""Earlier conversations with coding clients: indexing and searching them."""
