"""The coding clients: their config files, their hook events and the forms of their answers."""
