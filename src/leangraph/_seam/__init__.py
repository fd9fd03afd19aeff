"""The values that cross the Store and Searcher seams. `leangraph.protocols` exports them."""
