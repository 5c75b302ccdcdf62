"""Where results go. No sink holds analysis logic."""
