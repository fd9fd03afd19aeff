"""What a coding agent is told unasked, when, and what each conversation has had."""
