"""Searcher implementations, and the query analysis that they share."""
