"""What is left once the tones are taken out: its spectrum, its floor and its clicks."""
