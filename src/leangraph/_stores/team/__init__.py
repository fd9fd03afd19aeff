"""The team's store: one small text file for each record, in a folder that git can merge."""
