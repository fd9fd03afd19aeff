"""Import and export of other systems' data."""
