"""What the Logic does, as functions over one session."""
