"""Result values and their budgeted text."""
