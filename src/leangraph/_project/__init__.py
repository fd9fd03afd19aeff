"""Which project a folder is, and whether cited code is still there."""
